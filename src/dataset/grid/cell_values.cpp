#include "dataset/grid/cell_values.hpp"

#include "dataset/views/values.hpp"

namespace eofkit::dataset {

CellValues cell_values(const Grid& grid, const View& view, const Variable& variable) {
  const Index axes = std::ssize(grid.axes);
  CellValues values{Shape(axes, 1), Shape(axes, 1)};
  const Shape block = reading_blocks(variable).block();
  std::vector<Index> axis_of;  // For each of the variable's dimensions; `axes` for the corners.
  for (Index d = 0; d < variable.rank(); ++d) {
    axis_of.push_back(variable.has_named_dimensions() ? grid.axis_of(variable.dimensions[d]).value_or(axes)
                                                      : d);
    if (axis_of[d] == axes) continue;
    values.footprint[axis_of[d]] = variable.shape[d];
    values.block[axis_of[d]] = block[d];
  }
  values.read = [variable, axis_of, axes, array = view.open(variable.name)](const Box& cells) {
    Box stored;
    for (Index d = 0; d < variable.rank(); ++d)
      stored.push_back(axis_of[d] < axes ? cells[axis_of[d]] : Range{0, variable.shape[d]});
    std::vector<double> as_stored = read_values(*array, variable, stored);
    if (std::ranges::is_sorted(axis_of)) return as_stored;
    const Shape strides = strides_of(shape_of(stored));
    Offsets offsets(axes + 1, {0});
    for (Index d = 0; d < variable.rank(); ++d)
      offsets[axis_of[d]] = offsets_of({0, stored[d].size()}, strides[d]);
    std::vector<double> in_order(as_stored.size());
    take(as_stored, offsets, in_order);
    return in_order;
  };
  return values;
}

std::vector<double> spread_over(const CellValues& values, const Box& box) {
  Box cells = box;
  for (std::size_t d = 0; d < box.size(); ++d) {
    if (values.footprint[d] == 1) cells[d] = {0, 1};
  }
  Shape strides = strides_of(shape_of(cells));
  for (std::size_t d = 0; d < box.size(); ++d) strides[d] *= values.footprint[d] == 1 ? 0 : 1;
  std::vector<double> spread(volume(box));
  take(values.read(cells), box_offsets(whole(shape_of(box)), strides), spread);
  return spread;
}

void for_each_cell(const CellValues& values, const std::function<void(Index, double)>& visit) {
  const BlockGrid blocks = values.blocks();
  const Shape strides = strides_of(values.footprint);
  for (Index block = 0; block < blocks.count(); ++block) {
    const Box box = blocks.box(block);
    const std::vector<double> found = values.read(box);
    auto next = found.begin();
    for_each_offset(box_offsets(box, strides), [&](Index cell) { visit(cell, *next++); });
  }
}

void for_each_point(const CellValues& values, const Shape& grid, std::span<const Index> points,
                    const std::function<void(Index, double)>& visit) {
  const BlockGrid blocks = values.blocks();
  std::map<Index, std::vector<Index>> by_block;
  for (Index i = 0; i < std::ssize(points); ++i)
    by_block[blocks.block_at(cell_of(grid, values.footprint, points[i]))].push_back(i);
  const Shape strides = strides_of(grid);
  for (const auto& [block, members] : by_block) {
    const Box box = blocks.box(block);
    const std::vector<double> found = values.read(box);
    for (const Index i : members) {
      Index position = 0;
      for (std::size_t d = 0; d < box.size(); ++d)
        position = position * box[d].size() + points[i] / strides[d] % values.footprint[d] - box[d].begin;
      visit(i, found[position]);
    }
  }
}

}  // namespace eofkit::dataset
