// What `eof --hilbert` and `--embed` make of the samples.
#pragma once

#include "analysis/matrix_plan.hpp"
#include "linalg/complex/hilbert.hpp"
#include "matrix/mapped_operator.hpp"
#include "methods/mode_form.hpp"

namespace eofkit::analysis {

/// The maps for the pieces of a timeline: its runs of evenly spaced samples. The same on every rank.
class WaveStack {
 public:
  /// Not collective. Throws an input error for uneven steps, or pieces that are too short.
  WaveStack(const dataset::Timeline& samples, const methods::ModeForm& form, bool pads);

  [[nodiscard]] const matrix::SampleStack& maps() const { return *maps_; }
  /// Of an embedding's windows. Otherwise it is empty.
  [[nodiscard]] const std::vector<Index>& starts() const { return starts_; }
  /// As `methods::oscillating_pairs` gives them. Only an embedding has any.
  [[nodiscard]] std::vector<Index> pairs(std::span<const double> eigenvalues, linalg::ConstView series) const;

  void add_to(Workload& workload, Index threads) const;
  /// Gives a notice if there are several pieces.
  void note_pieces(Journal& journal) const;

 private:
  void choose_windows();

  methods::ModeForm form_;
  std::vector<Range> pieces_;
  std::vector<Index> starts_;
  std::vector<Range> runs_;  ///< Of the windows of each piece, among all windows.
  std::unique_ptr<matrix::SampleStack> maps_;
};

}  // namespace eofkit::analysis
