// Principal oscillation patterns (Hasselmann 1988): the eigenmodes of the linear map that best predicts the
// PCs. All of this is small, and for one rank.
#pragma once

#include <complex>

#include "core/journal.hpp"
#include "linalg/dense.hpp"

namespace eofkit::methods {

struct PopOptions {
  Index lag = 1;
  std::vector<Range> pieces;  ///< The runs of evenly spaced samples.
};

/// Mode j has the series z × series(:, j) and the pattern Σ patterns(i, j) × EOF i, for PCs z of unit
/// variance. The two columns of a conjugate pair hold the real and the imaginary part of its first mode.
struct Oscillations {
  std::vector<std::complex<double>> multipliers;  ///< Least damped first.
  linalg::Dense series;
  linalg::Dense patterns;

  /// The columns of each real mode and of each pair.
  [[nodiscard]] std::vector<Range> groups() const;
  /// Multiplies a group's first series by this phase, and divides its pattern by it.
  void turn(Range group, std::complex<double> phase);
  void serialize(auto& archive) { archive(multipliers, series, patterns); }
};

/// In steps, both.
[[nodiscard]] double period_of(std::complex<double> multiplier, Index lag);
[[nodiscard]] double e_folding_of(std::complex<double> multiplier, Index lag);

/// Throws an input error unless the samples have enough pairs for so many PCs.
void check_pop(const PopOptions& options, Index pcs);

/// One mode for each of the orthonormal columns of `pcs`, with any phase. Throws an input error if the map is
/// not determined, or has no full set of modes.
[[nodiscard]] Oscillations find_oscillations(linalg::ConstView pcs, const PopOptions& options,
                                             Journal& journal);

/// Gives notices for what would mislead in the first modes, which have these shares of the variance.
void judge_oscillations(std::span<const std::complex<double>> multipliers,
                        std::span<const double> variance_fractions, Index lag, Journal& journal);

}  // namespace eofkit::methods
