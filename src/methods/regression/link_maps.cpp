#include "methods/regression/link_maps.hpp"

namespace eofkit::methods {

LinkMaps::LinkMaps(Index maps, Index most_points, double bytes, std::string scratch)
    : maps_(maps),
      most_points_(most_points),
      capacity_(std::min(most_points, static_cast<Index>(bytes) / bytes_per_point(maps))),
      scratch_(std::move(scratch)) {
  for (linalg::TallMatrix& result : held_) result = linalg::TallMatrix(capacity_, maps);
}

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
  const auto put = [&](Results& results, Index first_row) {
    const Range own = intersect({rows.begin - first_row, rows.end - first_row}, {0, results[0].rows()});
    for (Index result = 0; result < link::count && !own.empty(); ++result) {
      results[result].fill(own, [&](Range part, linalg::View block) {
        const Index first = part.begin + first_row - rows.begin;
        linalg::copy(links.block({first, first + part.size()}, {result * maps_, (result + 1) * maps_}),
                     block);
      });
    }
  };
  put(held_, 0);
  if (rows.end > capacity_) put(spilled_, capacity_);
}

void LinkMaps::read(Index result, const std::function<void(linalg::ConstView)>& visit) const {
  const auto visit_block = [&](Range /*rows*/, linalg::ConstView block) { visit(block); };
  held_[result].read({0, points_ - spilled_points()}, visit_block);
  if (spilled_points() > 0) spilled_[result].read({0, spilled_points()}, visit_block);
}

void LinkMaps::pick(Index result, Index map, std::span<const Index> points, std::span<double> values) const {
  if (spilled_points() == 0) return held_[result].pick(points, map, values);
  for (const bool is_spilled : {false, true}) {
    std::vector<Index> rows;
    for (const Index point : points) {
      if ((point >= capacity_) == is_spilled) rows.push_back(is_spilled ? point - capacity_ : point);
    }
    std::vector<double> found(rows.size());
    (is_spilled ? spilled_ : held_)[result].pick(rows, map, found);
    for (std::size_t i = 0, next = 0; i < points.size(); ++i) {
      if ((points[i] >= capacity_) == is_spilled) values[i] = found[next++];
    }
  }
}

}  // namespace eofkit::methods
