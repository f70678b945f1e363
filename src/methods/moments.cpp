#include "methods/moments.hpp"

#include <cmath>

#include "core/vectorised.hpp"

namespace eofkit::methods {
namespace {

EOFKIT_VECTORISED void update(std::span<const double> values, double* counts, double* means, double* squares,
                              double* minima, double* maxima) {
#pragma omp simd
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double value = values[i];
    const bool is_gap = std::isnan(value);
    const double count = counts[i] + (is_gap ? 0.0 : 1.0);
    const double difference = is_gap ? 0.0 : value - means[i];
    const double step = difference / (count > 1 ? count : 1.0);
    counts[i] = count;
    means[i] += step;
    squares[i] += difference * (difference - step);
    minima[i] = value < minima[i] ? value : minima[i];
    maxima[i] = value > maxima[i] ? value : maxima[i];
  }
}

}  // namespace

RunningMoments::RunningMoments(Index points) : points_(points), state_(parts * points) {
  std::fill_n(at(least, 0), points, HUGE_VAL);
  std::fill_n(at(most, 0), points, -HUGE_VAL);
}

void RunningMoments::add(Index first, std::span<const double> values) {
  update(values, at(count, first), at(mean, first), at(squares, first), at(least, first), at(most, first));
}

void RunningMoments::merge(const RunningMoments& other) {
  for (Index i = 0; i < points_; ++i) {
    const double added = other.part(count)[i];
    if (added == 0) continue;
    const double before = *at(count, i);
    const double difference = other.part(mean)[i] - *at(mean, i);
    const double step = difference * (added / (before + added));
    *at(count, i) += added;
    *at(mean, i) += step;
    *at(squares, i) += other.part(squares)[i] + before * difference * step;
    *at(least, i) = std::min(*at(least, i), other.part(least)[i]);
    *at(most, i) = std::max(*at(most, i), other.part(most)[i]);
  }
}

std::vector<double> RunningMoments::where_valid(Part which, double fill) const {
  std::vector<double> values(points_);
  for (Index i = 0; i < points_; ++i) values[i] = counts()[i] > 0 ? part(which)[i] : fill;
  return values;
}

std::vector<double> RunningMoments::deviations(double fill) const {
  std::vector<double> values(points_);
  for (Index i = 0; i < points_; ++i)
    values[i] = counts()[i] > 0 ? std::sqrt(part(squares)[i] / counts()[i]) : fill;
  return values;
}

}  // namespace eofkit::methods
