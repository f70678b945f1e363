#include "regrid/points/sorted_axis.hpp"

#include "cf/ranges.hpp"
#include "cf/sphere.hpp"

namespace eofkit::regrid {

using cf::tolerance_at;

SortedAxis::SortedAxis(std::span<const double> values, bool is_cyclic, std::span<const Index> indices)
    : is_cyclic_(is_cyclic) {
  for (Index i = 0; i < std::ssize(values); ++i) {
    if (std::isnan(values[i])) continue;
    for (int turn = is_cyclic_ ? -1 : 0; turn <= (is_cyclic_ ? 1 : 0); ++turn)
      points_.emplace_back(wrapped(values[i]) + 360 * turn, indices.empty() ? i : indices[i]);
  }
  std::ranges::sort(points_);
  const auto coincide = [](auto a, auto b) { return b.first - a.first <= tolerance_at(a.first); };
  points_.erase(std::unique(points_.begin(), points_.end(), coincide), points_.end());
  std::vector<double> steps;
  for (std::size_t i = 1; i < points_.size(); ++i) steps.push_back(points_[i].first - points_[i - 1].first);
  std::ranges::sort(steps);
  // The part of the globe that a regional grid lacks is no cell to interpolate in.
  if (is_cyclic_) widest_cell_ = points_.size() <= 3 ? 0 : 2.5 * steps[(steps.size() - 1) / 3];
}

double SortedAxis::wrapped(double value) const { return is_cyclic_ ? cf::Sector().offset_of(value) : value; }

Stencil SortedAxis::stencil_at(double value) const {
  if (std::isnan(value)) return {};
  value = wrapped(value);
  const auto above = std::ranges::lower_bound(points_, value - tolerance_at(value), {}, &Point::first);
  if (above == points_.end()) return {};
  if (above->first <= value + tolerance_at(value)) return {above->second, above->second};
  if (above == points_.begin()) return {};
  const Point below = *std::prev(above);
  // A stretched grid has wide cells too, but those follow two others that are about as wide.
  const auto step_from = [&](Index offset) {
    const Index i = above - points_.begin() + offset;
    return i >= 0 && i + 1 < std::ssize(points_) ? points_[i + 1].first - points_[i].first : 0;
  };
  const double beside =
      std::max(std::min(step_from(-3), step_from(-2)), std::min(step_from(0), step_from(1)));
  const double widest = widest_cell_ == 0 ? 0 : std::max(widest_cell_, 2.5 * beside);
  if (above->first - below.first > widest) return {};
  return {below.second, above->second, (value - below.first) / (above->first - below.first)};
}

Index SortedAxis::nearest(double value) const {
  value = wrapped(value);
  const auto above = std::ranges::lower_bound(points_, value, {}, &Point::first);
  if (above == points_.begin()) return above->second;
  const Point below = *std::prev(above);
  if (above == points_.end()) return below.second;
  const double excess = (above->first - value) - (value - below.first);
  if (std::abs(excess) < 1e-10) return std::min(below.second, above->second);
  return excess > 0 ? below.second : above->second;
}

bool SortedAxis::has_entry_between(double a, double b) const {
  const double start = wrapped(a);
  const auto [low, high] = std::minmax({start, start + (is_cyclic_ ? std::remainder(b - a, 360.0) : b - a)});
  const auto next = std::ranges::upper_bound(points_, low + tolerance_at(low), {}, &Point::first);
  return next != points_.end() && next->first < high - tolerance_at(high);
}

}  // namespace eofkit::regrid
