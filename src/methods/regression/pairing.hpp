// Which value of a series goes with which sample of the field, and what follows from such pairs at one point.
#pragma once

#include <array>

#include "linalg/dense.hpp"

namespace eofkit::methods {

/// There is a map for each series and lag, row-major.
struct Pairing {
  linalg::Dense series;       ///< A row for each sample of the field, with NaN for missing.
  std::vector<bool> follows;  ///< Whether a sample comes one step after the one before.
  Range lags = {0, 1};

  [[nodiscard]] Index samples() const { return series.rows(); }
  [[nodiscard]] Index maps() const { return series.cols() * lags.size(); }
  /// For each sample, the series' value so many steps earlier. It is NaN where a hole, in the samples or in
  /// the series, lies between.
  [[nodiscard]] std::vector<double> partners(Index map) const;
  /// For each map, its window. Those of one window pair the same samples. Windows count from 0, in order.
  [[nodiscard]] std::vector<Index> windows() const;
};

/// Of a series about its mean.
struct SeriesMoments {
  Index count = 0;
  double squares = 0;
  Index neighbours = 0;  ///< The samples that follow another.
  double products = 0;   ///< Of each of those with that other.

  [[nodiscard]] double deviation() const;
  /// At lag 1, scaled up for the neighbours that holes take away.
  [[nodiscard]] double autocorrelation() const;
};

/// Removes the mean of the values that are not NaN. A constant series becomes exactly 0.
SeriesMoments centre(std::span<double> values, const std::vector<bool>& follows);

/// The position of each result of a map at a point.
namespace link {
inline constexpr Index slope = 0;  ///< For one standard deviation of the series.
inline constexpr Index correlation = 1;
inline constexpr Index effective_samples = 2;
inline constexpr Index p_value = 3;
inline constexpr Index count = 4;
}  // namespace link
using Link = std::array<double, link::count>;

/// With `effective` samples, which are kept within 3 and the pairs.
[[nodiscard]] Link test_correlation(double slope, double correlation, Index pairs, double effective);

/// `memory` is the product of the two autocorrelations. A point with no `deviation` has the slope 0, and NaN
/// for the rest.
[[nodiscard]] Link test_link(double slope, double deviation, Index pairs, double memory);

/// The same from a point's own values, over the pairs in which it is not NaN, with their count.
[[nodiscard]] std::pair<Link, Index> link_over_valid_pairs(std::vector<double> partners,
                                                           std::vector<double> values,
                                                           const std::vector<bool>& follows);

/// Mends the effective samples that this gave. `continuity` is the chance that a valid value's neighbour is
/// valid too: only that share of the covariances between samples adds to the variance of r.
[[nodiscard]] double allow_for_gaps(double effective, Index pairs, double continuity);

/// Fewer leave no degree of freedom.
inline constexpr Index least_pairs = 3;

}  // namespace eofkit::methods
