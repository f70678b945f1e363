// What a file of modes keeps of how a matrix was prepared, so that other data can be prepared alike.
#pragma once

#include "results/modes/modes_file.hpp"
#include "results/result_file.hpp"

namespace eofkit::results {

/// One matrix of a file. It holds only references.
struct PreparedTerms {
  std::span<const transform::TransformedField> fields;
  const transform::Sampling& sampling;
  std::span<const methods::Part> parts;  ///< One for each field.
  TermLayout terms;
  std::span<const Band> bands;  ///< One for each field, or none.

  // For a file that holds more than one matrix, or series at only some samples.
  std::string side;                ///< What tells its variables' names from the other's, as "_left" does.
  Index first_grid = 0;            ///< The file's number for that of its first field.
  Index sample_axes = 0;           ///< And for the axes of its series.
  std::span<const Index> samples;  ///< Those that the series have. Empty for all.

  /// What ends the name of each variable that belongs to one part.
  [[nodiscard]] std::string suffix(Index part) const {
    return side + (fields.size() > 1 ? "_" + fields[part].name() : "");
  }
  /// Those of the prepared values.
  [[nodiscard]] std::string units(Index part) const { return terms.has_scale ? "1" : fields[part].units; }
  /// Those of a variance, or nothing if the fields may differ in them.
  [[nodiscard]] std::string squared_units() const;
  /// The fields, for a title.
  [[nodiscard]] std::string long_names() const;
  /// Declares maps on a part's grid, with its suffix.
  Attributes& add_maps(Index part, Output output, ResultFile::Picker pick, ResultFile& result) const;
  Attributes& add_joint_maps(Index part, std::vector<Output> outputs, ResultFile::JointPicker pick,
                             ResultFile& result) const;
  /// Those of a factor that makes the prepared values pure numbers.
  [[nodiscard]] std::string inverse_units(Index part) const;
};

[[nodiscard]] inline PreparedTerms prepared_terms(const Analysis& analysis) {
  return {analysis.fields, analysis.sampling, analysis.modes.parts, analysis.terms, analysis.bands};
}

/// Collective. Gives a part's patterns what `project` and `reconstruct` need to know of its input.
void describe_input(const parallel::Communicator& comm, const PreparedTerms& prepared, Index part,
                    Attributes& of_patterns);
/// On every rank. What preparing took out of each of a part's points, and its weight.
void add_term_maps(const PreparedTerms& prepared, Index part, ResultFile& result);
/// For rank 0. The axes of the climatology, and what preparing took out of each sample.
void add_term_tables(const PreparedTerms& prepared, ResultFile& result);

/// One column of a matrix with a row for each point of all parts, at some of the points of one.
void pick_column(const linalg::TallMatrix& matrix, const methods::Part& part, Index column,
                 std::span<const Index> own, std::span<double> values);
/// The same for as many columns as `values` has.
void pick_columns(const linalg::TallMatrix& matrix, const methods::Part& part, Index first,
                  std::span<const Index> own, linalg::View values);

/// A timeline with only some of its samples, which ascend.
[[nodiscard]] dataset::Timeline timeline_at(dataset::Timeline timeline, std::span<const Index> samples);

/// The dimensions that the coefficients of a cycle run along.
[[nodiscard]] std::vector<Dimension> cycle_dimensions(const cf::AnnualCycle& cycle, const std::string& side);

}  // namespace eofkit::results
