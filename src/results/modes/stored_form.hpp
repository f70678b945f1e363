// How the form of a mode shows in a file, whether of modes or of a projection on them.
#pragma once

#include <array>

#include "methods/mode_form.hpp"
#include "results/result_file.hpp"

namespace eofkit::results {

/// A complex variable is stored as four real ones.
inline constexpr std::array complex_endings = {"_real", "_imag", "_amplitude", "_phase"};

/// The first `count` of those four, or for 1 the variable itself. Amplitudes and phases have the `derived`
/// type.
[[nodiscard]] std::vector<Output> parts_of(const Output& whole, Index count,
                                           ValueType derived = ValueType::float64);
/// Of four columns, sets the last two from the first two.
void complete_polar(linalg::View parts);

/// Sets `method`, and for an embedding its shape.
void describe_form(const methods::ModeForm& form, Attributes& attributes);
/// For rank 0. The coordinate of an embedding's lags, in steps of the samples.
void add_lags(const methods::ModeForm& form, const dataset::Timeline& samples, ResultFile& result);

/// The series of some modes, as the variables of a file or the columns of a table. For one rank.
class NamedSeries {
 public:
  /// `series` has a row for each sample, and the columns of a `ModeForm`.
  NamedSeries(const Output& whole, linalg::ConstView series, bool is_complex);

  /// One more real series for each mode, whose name starts with that of the whole.
  void add(Output output, linalg::ConstView series);

  /// NaN needs `may_lack`.
  void declare(ResultFile& result, bool may_lack = false) const;
  /// As `write_pcs_as_table` does.
  void write_table(const io::StagedFile& file, const dataset::Field& source,
                   const dataset::Timeline& timeline, const Attributes& provenance,
                   const std::string& name = {}, const std::string& remark = {}) const;

 private:
  std::string name_;
  std::vector<Output> outputs_;
  linalg::Dense values_;  ///< All modes for each output in turn.
};

}  // namespace eofkit::results
