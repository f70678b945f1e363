#include "methods/regression/running_sums.hpp"

#include <cmath>

#include "core/vectorised.hpp"
#include "linalg/kernels/weighted_sums.hpp"

namespace eofkit::methods {
namespace {

/// A batch of so many points stays in the first-level cache for all three summands.
constexpr Index strip_points = 128;
/// One more cache line keeps the columns from falling into the same sets of the cache.
constexpr Index stagger = 8;

/// Returns whether a value is NaN where its origin is not, or the reverse.
EOFKIT_VECTORISED bool subtract_origins(std::span<const double> values, const double* origins, double* rest) {
  Index changes = 0;
#pragma omp simd reduction(| : changes)
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double value = values[i];
    const double origin = origins[i];
    rest[i] = value - origin;
    changes |= (std::isnan(value) ? Index{1} : 0) ^ (std::isnan(origin) ? Index{1} : 0);
  }
  return changes != 0;
}

}  // namespace

RunningSums::RunningSums(const SumWeights& weights, Index points, Range samples)
    : weights_(weights), samples_(samples), origins_(points), sums_(no_sums(weights, points)) {
  maps_ = linalg::Dense(sums_.rows(), 1 + batch);
}

linalg::Dense RunningSums::no_sums(const SumWeights& weights, Index points) {
  return {round_up(points, linalg::weighted_sums_unit) + stagger, weights.weights().cols()};
}

void RunningSums::add(Index sample, Index first, std::span<const double> values) {
  if (sample == 0) std::ranges::copy(values, origins_.begin() + first);
  if (sample < samples_.begin - 1 || sample >= samples_.end) return;
  if (sample == samples_.begin + batch) add_batch();
  has_gaps_ |= subtract_origins(values, &origins_[first], &maps_(first, 1 + sample - samples_.begin));
}

void RunningSums::add_batch() {
  const Range steps = intersect({samples_.begin, samples_.begin + batch}, samples_);
  const Range points = {0, sums_.rows() - stagger};
  for (Index first = 0; first < points.end; first += strip_points) {
    const Range strip = intersect({first, first + strip_points}, points);
    const linalg::View maps = maps_.view().row_block(strip);
    const auto add_sums = [&](linalg::Summand summand, Range columns) {
      add_weighted_sums(maps, summand, weights_.weights().view().block(steps, columns),
                        sums_.view().block(strip, columns));
    };
    add_sums(linalg::Summand::value, weights_.of_values());
    add_sums(linalg::Summand::square, weights_.of_squares());
    add_sums(linalg::Summand::product, weights_.of_products());
    std::ranges::copy(maps.col(batch), maps.col(0).begin());
  }
  samples_.begin = steps.end;
}

linalg::Dense RunningSums::take() && {
  add_batch();
  maps_ = {};
  return std::move(sums_);
}

}  // namespace eofkit::methods
