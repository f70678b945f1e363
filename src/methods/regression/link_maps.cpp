#include "methods/regression/link_maps.hpp"

#include <bit>

namespace eofkit::methods {
namespace {

/// Rounding the rows up to whole panels then adds little.
Index panel_height(Index maps) {
  const Index rows = std::max<Index>(1, 256 * kibibyte / LinkMaps::held_bytes_per_point(maps));
  return static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(rows)));
}

}  // namespace

LinkMaps::LinkMaps(Index maps, Index most_points, double bytes, std::string scratch)
    : maps_(maps),
      most_points_(most_points),
      height_(panel_height(maps)),
      capacity_(std::min(most_points, static_cast<Index>(bytes) / held_bytes_per_point(maps))),
      scratch_(std::move(scratch)),
      held_estimates_(capacity_, link::p_value * maps, height_),
      held_p_values_(capacity_, maps, height_) {}

void LinkMaps::append(std::span<const Index> places, linalg::ConstView links) {
  Range rows;
  {
    const std::scoped_lock lock(mutex_);
    rows = {points_, points_ + std::ssize(places)};
    require(rows.end <= most_points_, "each point once");
    if (rows.end > capacity_ && spilled_[0].cols() == 0) {
      for (linalg::TallMatrix& result : spilled_)
        result = linalg::TallMatrix(most_points_ - capacity_, maps_, scratch_);
    }
    places_.insert(places_.end(), places.begin(), places.end());
    points_ = rows.end;
  }
  const Range held = intersect(rows, {0, capacity_});
  const Index estimates = link::p_value * maps_;
  for (Index j = 0; j < estimates; ++j) {
    for (Index row = held.begin; row < held.end; ++row)
      held_estimates_(row, j) = static_cast<float>(links(row - rows.begin, j));
  }
  for (Index map = 0; map < maps_; ++map) {
    for (Index row = held.begin; row < held.end; ++row)
      held_p_values_(row, map) = links(row - rows.begin, estimates + map);
  }
  const Range spilled = {std::max(rows.begin, capacity_) - capacity_, rows.end - capacity_};
  for (Index result = 0; result < link::count && spilled.end > spilled.begin; ++result) {
    spilled_[result].fill(spilled, [&](Range part, linalg::View block) {
      const Index first = part.begin + capacity_ - rows.begin;
      linalg::copy(links.block({first, first + part.size()}, {result * maps_, (result + 1) * maps_}), block);
    });
  }
}

void LinkMaps::read_p_values(const std::function<void(linalg::ConstView)>& visit) const {
  const Index held = points_ - spilled_points();
  for (Index first = 0; first < held; first += height_)
    visit({&held_p_values_(first, 0), std::min(height_, held - first), maps_, height_});
  if (spilled_points() > 0)
    spilled_[link::p_value].read({0, spilled_points()},
                                 [&](Range /*rows*/, linalg::ConstView block) { visit(block); });
}

void LinkMaps::pick(Index result, Index map, std::span<const Index> points, std::span<double> values) const {
  std::vector<Index> spilled_rows;
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (points[i] >= capacity_) {
      spilled_rows.push_back(points[i] - capacity_);
    } else {
      values[i] = result == link::p_value ? held_p_values_(points[i], map)
                                          : held_estimates_(points[i], result * maps_ + map);
    }
  }
  if (spilled_rows.empty()) return;
  std::vector<double> found(spilled_rows.size());
  spilled_[result].pick(spilled_rows, map, found);
  for (std::size_t i = 0, next = 0; i < points.size(); ++i) {
    if (points[i] >= capacity_) values[i] = found[next++];
  }
}

}  // namespace eofkit::methods
