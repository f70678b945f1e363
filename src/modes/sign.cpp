#include "modes/sign.hpp"

#include <limits>

#include "core/vectorised.hpp"

namespace eofkit::modes {
namespace {

EOFKIT_VECTORISED double largest_weighted_square(std::span<const double> weights,
                                                 std::span<const double> values) {
  double largest = 0;
#pragma omp simd simdlen(16) reduction(max : largest)
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double square = weights[i] * values[i] * values[i];
    largest = square > largest ? square : largest;
  }
  return largest;
}

}  // namespace

void apply_sign_rule(const parallel::Communicator& comm, std::span<const Index> points,
                     std::span<const double> weights, linalg::View patterns, linalg::View series) {
  constexpr double tie = 2e-7;  // In the squares.
  std::vector<double> peaks(patterns.cols);
  for (Index j = 0; j < patterns.cols; ++j) peaks[j] = largest_weighted_square(weights, patterns.col(j));
  const std::vector<double> own_peaks = peaks;
  comm.all_reduce(peaks, parallel::Reduce::max);

  // Twice the point's number, plus 1 if its entry is negative.
  std::vector<Index> deciders(patterns.cols, std::numeric_limits<Index>::max());
  for (Index j = 0; j < patterns.cols; ++j) {
    const double threshold = peaks[j] * (1 - tie);
    if (own_peaks[j] < threshold || patterns.rows == 0) continue;
    Index i = 0;
    while (i + 1 < patterns.rows && weights[i] * patterns(i, j) * patterns(i, j) < threshold) ++i;
    deciders[j] = 2 * points[i] + (patterns(i, j) < 0 ? 1 : 0);
  }
  comm.all_reduce(deciders, parallel::Reduce::min);

  for (Index j = 0; j < patterns.cols; ++j) {
    if (deciders[j] % 2 == 0) continue;
    linalg::scale(patterns.col(j), -1);
    linalg::scale(series.col(j), -1);
  }
}

}  // namespace eofkit::modes
