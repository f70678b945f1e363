#include "methods/sign.hpp"

#include <limits>

#include "core/vectorised.hpp"

namespace eofkit::methods {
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

std::vector<bool> modes_to_flip(const parallel::Communicator& comm, parallel::ThreadPool& pool,
                                std::span<const Index> points, std::span<const double> weights,
                                const linalg::TallMatrix& patterns, Index lags) {
  const auto for_each_column = [&](const auto& visit) {
    comm.agree([&] {
      patterns.read([&](Range rows, linalg::ConstView block) {
        pool.share(block.cols, [&](Range columns, int /*worker*/) {
          for (Index j = columns.begin; j < columns.end; ++j) visit(j, rows.begin, block.col(j));
        });
      });
    });
  };
  std::vector<double> peaks(patterns.cols());
  for_each_column([&](Index j, Index first, std::span<const double> values) {
    peaks[j] = std::max(peaks[j], largest_weighted_square(weights.subspan(first), values));
  });
  comm.all_reduce(peaks, parallel::Reduce::max);

  // Twice the point's number, plus 1 if its entry is negative.
  std::vector<Index> deciders(patterns.cols(), std::numeric_limits<Index>::max());
  for_each_column([&](Index j, Index first, std::span<const double> values) {
    const double threshold = std::ranges::max(std::span(peaks).subspan(j - j % lags, lags)) * (1 - peak_tie);
    if (peaks[j] < threshold) return;
    for (Index i = 0; i < std::ssize(values); ++i) {
      if (weights[first + i] * values[i] * values[i] >= threshold)
        deciders[j] = std::min(deciders[j], 2 * points[first + i] + (values[i] < 0 ? 1 : 0));
    }
  });
  comm.all_reduce(deciders, parallel::Reduce::min);

  std::vector<bool> flips;
  for (auto first = deciders.begin(); first != deciders.end(); first += lags) {
    const auto is_earlier = [](Index a, Index b) { return a / 2 < b / 2; };
    flips.push_back(*std::min_element(first, first + lags, is_earlier) % 2 == 1);
  }
  return flips;
}

void flip_columns(const std::vector<bool>& flips, linalg::View matrix) {
  for (Index j = 0; j < matrix.cols; ++j) {
    if (flips[j]) linalg::scale(matrix.col(j), -1);
  }
}

}  // namespace eofkit::methods
