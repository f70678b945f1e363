#pragma once

#include "matrix/centred_selection.hpp"

namespace eofkit::matrix {

/// The stack whose copy l has the samples that lie l × step after the start of each window, centred.
class DelayEmbedding final : public SampleStack {
 public:
  /// `starts` ascend, and their windows lie among the `samples`.
  DelayEmbedding(Index samples, const std::vector<Index>& starts, Index copies, Index step);

  [[nodiscard]] Stacking stacking() const override;
  [[nodiscard]] const SampleMap& copy(Index number) const override { return copies_.at(number); }
  [[nodiscard]] double squared_norm(linalg::ConstView rows) const override;
  [[nodiscard]] linalg::Dense averaging_vector(Index number) const override {
    return copies_.at(number).averaging_vector();
  }

 private:
  Index step_;
  std::vector<CentredSelection> copies_;
  std::vector<Range> runs_;       ///< Of consecutive starts.
  std::vector<double> coverage_;  ///< How many copies have each sample.
};

}  // namespace eofkit::matrix
