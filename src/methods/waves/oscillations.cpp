#include "methods/waves/oscillations.hpp"

#include <cmath>

#include "linalg/blas.hpp"

namespace eofkit::methods {
namespace {

/// Of the two eigenvalues. A standing oscillation has this ratio once the window spans 0.4 of its period.
constexpr double least_pair_ratio = 0.6;
/// The correlation of one series with the Hilbert transform of the other.
constexpr double least_quadrature = 0.75;

}  // namespace

std::vector<Index> oscillating_pairs(std::span<const double> eigenvalues, linalg::ConstView series,
                                     const linalg::Hilbert& transform) {
  std::vector<Index> partners(series.cols);
  std::vector<double> shifted(series.rows);
  linalg::Hilbert::Workspace workspace;
  for (Index j = 0; j + 1 < series.cols; ++j) {
    if (partners[j] > 0 || eigenvalues[j + 1] < least_pair_ratio * eigenvalues[j]) continue;
    transform.apply(series.col(j), shifted, workspace);
    if (std::abs(linalg::dot(shifted, series.col(j + 1))) < least_quadrature) continue;
    partners[j] = j + 2;
    partners[j + 1] = j + 1;
  }
  return partners;
}

}  // namespace eofkit::methods
