#include "core/point_set.hpp"

namespace eofkit {

const std::vector<Index>* PointSet::kept_along(Index axis) const {
  return axis < std::ssize(kept_) && kept_[axis] ? &*kept_[axis] : nullptr;
}

void PointSet::keep_along(Index axis, Index length, const std::function<bool(Index)>& passes) {
  std::vector<Index> kept;
  for (Index place = 0, count = places(axis, {0, length}).size(); place < count; ++place) {
    if (passes(index_at(axis, place))) kept.push_back(index_at(axis, place));
  }
  if (std::ssize(kept) == length) return;
  kept_.resize(std::max(std::ssize(kept_), axis + 1));
  kept_[axis] = std::move(kept);
}

void PointSet::keep_cells(CellMask mask) {
  if (mask_.is_unset()) {
    mask_ = std::move(mask);
    return;
  }
  Shape footprint = mask.footprint();
  for (std::size_t d = 0; d < footprint.size(); ++d)
    footprint[d] = std::max(footprint[d], mask_.footprint()[d]);
  CellMask both(footprint);
  for (Index cell = 0, cells = volume(footprint); cell < cells; ++cell) {
    if (mask.has(cell_of(footprint, mask.footprint(), cell)) &&
        mask_.has(cell_of(footprint, mask_.footprint(), cell)))
      both.add(cell);
  }
  mask_ = std::move(both);
}

void PointSet::remove_axis(Index axis) {
  if (axis < std::ssize(kept_)) kept_.erase(kept_.begin() + axis);
  if (mask_.is_unset()) return;
  const Shape& footprint = mask_.footprint();
  CellMask flat(without(footprint, axis));
  const Shape flattened = with(flat.footprint(), axis, Index{1});
  for (Index cell = 0, cells = volume(footprint); cell < cells; ++cell) {
    if (mask_.has(cell)) flat.add(cell_of(footprint, flattened, cell));
  }
  mask_ = std::move(flat);
}

Range PointSet::places(Index axis, Range range) const {
  const std::vector<Index>* kept = kept_along(axis);
  return kept == nullptr ? range : Range{count_below(*kept, range.begin), count_below(*kept, range.end)};
}

Index PointSet::index_at(Index axis, Index place) const {
  const std::vector<Index>* kept = kept_along(axis);
  return kept == nullptr ? place : (*kept)[place];
}

std::vector<Index> PointSet::indices(Index axis, Index length) const {
  return kept_along(axis) == nullptr ? offsets_of({0, length}) : *kept_[axis];
}

Box PointSet::hull(const Box& box) const {
  Box result;
  for (Index axis = 0; axis < std::ssize(box); ++axis) {
    const Range within = places(axis, box[axis]);
    result.push_back(
        within.empty() ? Range{} : Range{index_at(axis, within.begin), index_at(axis, within.end - 1) + 1});
  }
  return result;
}

Index PointSet::count_in(const Box& box) const {
  Box cells = hull(box);
  Index repeats = 1;
  for (Index axis = 0; axis < std::ssize(box); ++axis) {
    if (!mask_.is_unset() && mask_.footprint()[axis] > 1) continue;
    repeats *= places(axis, box[axis]).size();
    cells[axis].end = cells[axis].begin + 1;
  }
  Index count = 0;
  if (repeats > 0) for_each_in(cells, [&](Index /*position*/) { count += repeats; });
  return count;
}

void PointSet::for_each_in(const Box& box, const std::function<void(Index)>& visit) const {
  walk(box, 0, 0, 0, visit);
}

void PointSet::walk(const Box& box, Index axis, Index position, Index cell,
                    const std::function<void(Index)>& visit) const {
  if (axis == std::ssize(box)) {
    if (mask_.is_unset() || mask_.has(cell)) visit(position);
    return;
  }
  const Index cells = mask_.is_unset() ? 1 : mask_.footprint()[axis];
  const Range within = places(axis, box[axis]);
  for (Index place = within.begin; place < within.end; ++place) {
    const Index index = index_at(axis, place);
    walk(box, axis + 1, position * box[axis].size() + index - box[axis].begin,
         cells > 1 ? cell * cells + index : cell, visit);
  }
}

}  // namespace eofkit
