#include "linalg/kernels/sliding_sums.hpp"

#include <cmath>
#include <numbers>

#include "core/vectorised.hpp"

namespace eofkit::linalg {
namespace {

using Part = std::array<double, SlidingSums::phases> SlidingSums::Point::*;

/// In whole points. It is not positive if the window leaves no room.
Index sums_of_block(Index points, Index window) {
  return (points - ceil_div(window - 1, SlidingSums::phases)) * SlidingSums::phases;
}

/// The power of two that takes the least time.
Index points_of_block(Index window, Index sums) {
  Index best = 0;
  double least = HUGE_VAL;
  for (Index points = 2; points == 2 || 2 * sums_of_block(points / 2, window) < sums; points *= 2) {
    const Index stride = sums_of_block(points, window);
    if (stride <= 0) continue;
    const double cost = real(ceil_div(sums, 2 * stride) * points) * (6 + std::log2(real(points)));
    if (cost < least) best = points;
    least = std::min(least, cost);
  }
  return best;
}

/// Less the level, with zeros for NaN and after the end of the values.
EOFKIT_VECTORISED void fill_part(std::span<const double> values, double level,
                                 std::span<SlidingSums::Point> points, Part part) {
  constexpr Index phases = SlidingSums::phases;
  const auto anomaly = [&](Index i) {
    const double difference = values[i] - level;
    return std::isnan(difference) ? 0.0 : difference;
  };
  const Index whole = std::min(std::ssize(points), std::ssize(values) / phases);
  for (Index k = 0; k < whole; ++k) {
#pragma omp simd
    for (Index p = 0; p < phases; ++p) (points[k].*part)[p] = anomaly(k * phases + p);
  }
  for (SlidingSums::Point& point : points.subspan(whole)) point.*part = {};
  for (Index i = whole * phases; i < std::ssize(values) && whole < std::ssize(points); ++i)
    (points[whole].*part)[i % phases] = anomaly(i);
}

EOFKIT_VECTORISED void take_part(std::span<const SlidingSums::Point> points, Part part, double* sums) {
  for (const SlidingSums::Point& point : points) {
#pragma omp simd
    for (Index p = 0; p < SlidingSums::phases; ++p) sums[p] = (point.*part)[p];
    sums += SlidingSums::phases;
  }
}

}  // namespace

SlidingSums::SlidingSums(std::span<const double> weights, Index length)
    : sums_(length - std::ssize(weights) + 1) {
  require(!weights.empty() && sums_ > 0, "a window within the series");
  const Index n = points_of_block(std::ssize(weights), sums_);
  stride_ = sums_of_block(n, std::ssize(weights));
  roots_.reserve(n);
  for (Index k = 0; k < n; ++k) roots_.push_back(std::polar(1.0, -2 * std::numbers::pi * real(k) / real(n)));

  // Phase p of x, r points later, has the weight w[8r + p − q] in phase q of y.
  responses_.resize(n);
  for (const Index first_entry : {Index{0}, phases}) {
    std::vector<Point> points(n);
    for (Index j = 0; j < std::ssize(weights); ++j) {
      const Index lane = round_up(j, phases) - j;
      const Index later = (j + first_entry + lane) / phases - 1;
      points[(n - later) % n].re[lane] = weights[j] / real(n);
    }
    transform(points, nullptr);
    for (Index k = 0; k < n; ++k) {
      std::ranges::copy(points[k].re, responses_[k].re.begin() + first_entry);
      std::ranges::copy(points[k].im, responses_[k].im.begin() + first_entry);
    }
  }
}

double SlidingSums::bytes(Index window, Index length, Index workspaces) {
  const Index sums = length - window + 1;
  const Index points = points_of_block(window, sums);
  return real(points * (bytes_of<Response> + bytes_of<std::complex<double>>)+workspaces *
              (points * bytes_of<Point> + sums * bytes_of<double>));
}

std::span<double> SlidingSums::of(std::span<const double> series, double level, Workspace& workspace) const {
  const std::array parts = {&Point::re, &Point::im};
  std::vector<Point>& points = workspace.points;
  points.resize(roots_.size());
  workspace.sums.resize(round_up(sums_, phases));
  const auto block_at = [&](Index first) {
    return intersect({first, first + stride_}, {0, std::ssize(workspace.sums)});
  };
  for (Index first = 0; first < sums_; first += 2 * stride_) {
    for (Index i = 0; i < 2; ++i) {
      const Range block = block_at(first + i * stride_);
      fill_part(block.empty() ? series.first(0) : series.subspan(block.begin), level, points, parts.at(i));
    }
    transform(points, responses_.data());
    for (Index i = 0; i < 2; ++i) {
      if (const Range block = block_at(first + i * stride_); !block.empty())
        take_part(std::span(points).first(block.size() / phases), parts.at(i), &workspace.sums[block.begin]);
    }
  }
  return std::span(workspace.sums).first(sums_);
}

}  // namespace eofkit::linalg
