// North's rule of thumb for the sampling error of an eigenvalue (North et al. 1982).
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "core/index.hpp"

namespace eofkit::methods {

/// n (1 − r²) / (1 + r²), and at least 2, where r is the series' lag-1 autocorrelation. `follows[t]` says
/// that sample t comes one step after sample t − 1; only such pairs count.
[[nodiscard]] double effective_samples(std::span<const double> series, const std::vector<bool>& follows);

/// The same for a filtered series, whose lag 1 says little of the others. It is Bartlett's n / Σ r², over the
/// lags of both signs up to the filter's `width`, and on while r is positive. For red noise the two agree.
/// `places` rise, and give each sample's step.
[[nodiscard]] double effective_filtered_samples(std::span<const double> series, std::span<const Index> places,
                                                Index width);
/// What that takes, for places below this number.
[[nodiscard]] double autocorrelation_bytes(Index steps);

[[nodiscard]] inline double north_error(double eigenvalue, double effective_samples) {
  return eigenvalue * std::sqrt(2 / effective_samples);
}

/// The canonical correlation that two unrelated sets of white noise come to by chance (Wachter 1980). Their
/// sizes are given as shares of the degrees of freedom.
[[nodiscard]] inline double chance_correlation(double p, double q) {
  return p + q >= 1 ? 1 : std::sqrt(p * (1 - q)) + std::sqrt(q * (1 - p));
}

/// Whether the gap between two eigenvalues exceeds both their errors.
[[nodiscard]] inline bool are_separated(double larger, double its_samples, double smaller,
                                        double samples_of_that) {
  return larger - smaller > std::max(north_error(larger, its_samples), north_error(smaller, samples_of_that));
}

}  // namespace eofkit::methods
