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

/// Each of these three returns how many of the values that it reads are NaN.
EOFKIT_VECTORISED Index subtract_origins(std::span<const double> values, const double* origins,
                                         double* rest) {
  Index missing = 0;
#pragma omp simd reduction(+ : missing)
  for (std::size_t i = 0; i < values.size(); ++i) {
    rest[i] = values[i] - origins[i];
    missing += std::isnan(values[i]) ? Index{1} : 0;
  }
  return missing;
}

EOFKIT_VECTORISED Index count_missing(std::span<const double> values) {
  Index missing = 0;
#pragma omp simd simdlen(16) reduction(+ : missing)
  for (std::size_t i = 0; i < values.size(); ++i)  // NOLINT(modernize-loop-convert)
    missing += std::isnan(values[i]) ? Index{1} : 0;
  return missing;
}

/// For some points of the values, which start at the point `first`.
EOFKIT_VECTORISED Index subtract_origins_at(std::span<const Index> points, const double* values, Index first,
                                            const double* origins, double* rest) {
  Index missing = 0;
#pragma omp simd reduction(+ : missing)
  for (std::size_t i = 0; i < points.size(); ++i) {
    const double value = values[points[i] - first];
    rest[i] = value - origins[i];
    missing += std::isnan(value) ? Index{1} : 0;
  }
  return missing;
}

}  // namespace

RunningSums::RunningSums(const SumWeights& weights, Index points, Range samples)
    : weights_(weights), samples_(samples), rows_before_(1), sums_(no_sums(weights, points)) {
  points_.reserve(points);
  rows_before_.reserve(points + 1);
  origins_.reserve(points);
  maps_ = linalg::Dense(sums_.rows(), 1 + batch);
}

linalg::Dense RunningSums::no_sums(const SumWeights& weights, Index points) {
  return {round_up(points, linalg::weighted_sums_unit) + stagger, weights.weights().cols()};
}

void RunningSums::start_points(Index first, std::span<const double> values) {
  require(first + 1 == std::ssize(rows_before_), "points in order");
  for (Index i = 0; i < std::ssize(values); ++i) {
    if (!std::isnan(values[i])) {
      points_.push_back(first + i);
      origins_.push_back(values[i]);
    }
    rows_before_.push_back(std::ssize(points_));
  }
}

void RunningSums::add(Index sample, Index first, std::span<const double> values) {
  if (sample == 0) start_points(first, values);
  if (sample < samples_.begin - 1 || sample >= samples_.end) return;
  if (sample == samples_.begin + batch) add_batch();
  const Index row = rows_before_[first];
  const Index rows = rows_before_[first + values.size()] - row;
  const double* origins = origins_.data() + row;
  double* rest = &maps_(row, 1 + sample - samples_.begin);
  if (rows == std::ssize(values)) {
    has_gaps_ |= subtract_origins(values, origins, rest) > 0;
  } else {
    has_gaps_ |= count_missing(values) != std::ssize(values) - rows;
    has_gaps_ |=
        subtract_origins_at(std::span(points_).subspan(row, rows), values.data(), first, origins, rest) > 0;
  }
}

void RunningSums::add_batch() {
  const Range steps = intersect({samples_.begin, samples_.begin + batch}, samples_);
  const Range points = {0, round_up(std::ssize(points_), linalg::weighted_sums_unit)};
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
  const Index points = std::ssize(rows_before_) - 1;
  for (Index j = 0; j < sums_.cols() && std::ssize(points_) < points; ++j) {
    for (Index point = points - 1; point >= 0; --point) {
      const Index row = rows_before_[point];
      sums_(point, j) = row < rows_before_[point + 1] ? sums_(row, j) : NAN;
    }
  }
  return std::move(sums_);
}

}  // namespace eofkit::methods
