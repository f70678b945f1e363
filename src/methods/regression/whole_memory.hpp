// The effective samples of a filtered field, whose memory one lag does not describe.
//
// Between unrelated series, r has the variance Σ ρ₁(k) ρ₂(k) / n, over all lags k (Bartlett 1935). Student's
// test gives it the variance 1 / (N − 1), and that fixes N. The sum is taken over frequencies, as the point's
// power spectrum times weights that hold all the rest.
#pragma once

#include "linalg/kernels/side_by_side.hpp"
#include "methods/regression/pairing.hpp"

namespace eofkit::methods {

/// The samples on an even axis of steps, with room for the holes, and so much after each member that no lag
/// reaches the next.
struct PaddedSteps {
  /// For each sample, its step and its member. Both rise.
  PaddedSteps(std::span<const Index> steps, std::span<const Index> members);

  std::vector<Index> positions;
  Index lags = 0;     ///< The span of the longest member.
  Index spanned = 0;  ///< That of all together.
  Index length = 0;   ///< A power of two.
};

class WholeMemory {
 public:
  /// So many points are transformed at once.
  static constexpr Index group = linalg::SlidingSums::phases;
  /// One for each thread.
  using Workspace = std::vector<linalg::SlidingSums::Point>;

  WholeMemory(const Pairing& pairing, PaddedSteps steps);

  [[nodiscard]] static double bytes(const PaddedSteps& steps, Index maps);
  [[nodiscard]] static double workspace_bytes(const PaddedSteps& steps);

  /// Σ ρ₁(k) ρ₂(k), with a row for each of a `group` and a column for each map. `values` has a column for
  /// each point of the group, or for fewer. They are centred, and NaN counts as 0.
  [[nodiscard]] linalg::Dense sums_over_lags(linalg::ConstView values, Workspace& workspace) const;
  /// N from such a sum, before it is bounded.
  [[nodiscard]] static double effective_samples(double sum, Index pairs) {
    return 1 + real(pairs) / std::max(1.0, sum);
  }

 private:
  PaddedSteps steps_;
  std::vector<std::complex<double>> roots_;
  std::vector<double> weights_;  ///< For each frequency, in the transform's order, and map.
};

}  // namespace eofkit::methods
