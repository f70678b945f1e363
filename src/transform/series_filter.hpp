// Filtering one point's series in time.
#pragma once

#include "linalg/kernels/sliding_sums.hpp"
#include "transform/sampling.hpp"

namespace eofkit::transform {

/// Takes a series of a sampling's unfiltered samples to its final ones.
class SeriesFilter {
 public:
  using Workspace = linalg::SlidingSums::Workspace;

  /// The sampling has a filter.
  explicit SeriesFilter(const Sampling& sampling);

  /// What it holds with a workspace for each thread; 0 for a sampling without a filter.
  [[nodiscard]] static double bytes(const Sampling& sampling, Index threads);

  [[nodiscard]] Index unfiltered_samples() const { return unfiltered_samples_; }
  [[nodiscard]] bool keeps_mean() const { return keeps_mean_; }
  /// How many final samples stand where the series has a gap.
  [[nodiscard]] Index gaps_in_samples(std::span<const double> series) const;
  /// Filters the series less `level`. Gaps enter as 0, and if it `keeps_gaps` come out as gaps. The result
  /// lies in the workspace.
  [[nodiscard]] std::span<double> apply(std::span<const double> series, double level, bool keeps_gaps,
                                        Workspace& workspace) const;

 private:
  Index unfiltered_samples_;
  Index width_;
  bool keeps_mean_;
  linalg::SlidingSums sums_;
  std::vector<Range> runs_;  ///< Of the final samples, among the unfiltered ones.
};

}  // namespace eofkit::transform
