// The effective samples of a filtered field, whose memory one lag does not describe.
//
// Between unrelated series, r has the variance Σ ρ₁(k) ρ₂(k) / n, over all lags k (Bartlett 1935). Student's
// test gives it the variance 1 / (N − 1), and that fixes N. The sum is taken over frequencies, as the point's
// power spectrum times weights that hold all the rest.
#pragma once

#include "linalg/fourier.hpp"
#include "methods/regression/pairing.hpp"

namespace eofkit::methods {

/// The samples on an even axis of steps, with room for the holes, and so much after each member that no lag
/// reaches the next.
struct PaddedSteps {
  /// For each sample, its step and its member. Both rise.
  PaddedSteps(std::span<const Index> steps, std::span<const Index> members);

  std::vector<Index> positions;
  Index lags = 0;         ///< The span of the longest member.
  Index spanned = 0;      ///< That of all together.
  Index half_length = 0;  ///< It has only small factors.
};

class WholeMemory {
 public:
  /// One for each thread.
  struct Workspace {
    explicit Workspace(const WholeMemory& memory);

    linalg::Fourier fourier;
    std::vector<linalg::Fourier::Complex> packed;
    std::vector<double> power;
  };

  WholeMemory(const Pairing& pairing, PaddedSteps steps);

  [[nodiscard]] static double bytes(const PaddedSteps& steps, Index maps);
  [[nodiscard]] static double workspace_bytes(const PaddedSteps& steps);

  /// Leaves in the workspace the spectrum of a point's values, which are centred and vary. NaN counts as 0.
  void take_spectrum(std::span<const double> values, Workspace& workspace) const;
  /// N of that point in a map of so many pairs, before it is bounded.
  [[nodiscard]] double effective_samples(const Workspace& workspace, Index map, Index pairs) const;

 private:
  PaddedSteps steps_;
  std::vector<linalg::Fourier::Complex> roots_;  ///< exp(−2πi f / length).
  linalg::Dense weights_;                        ///< A row for each frequency, and a column for each map.
};

}  // namespace eofkit::methods
