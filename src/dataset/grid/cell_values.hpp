// Quantities that belong to the grid, such as latitudes and areas, read a block at a time.
#pragma once

#include "dataset/grid/grid.hpp"

namespace eofkit::dataset {

struct CellValues {
  Shape footprint;  ///< The grid's shape, with 1 along the axes on which the quantity does not depend.
  Shape block;      ///< A shape in which it is read cheaply.
  /// The values in a box of the footprint, row-major, with NaN for missing.
  std::function<std::vector<double>(const Box&)> read;

  [[nodiscard]] BlockGrid blocks() const { return {footprint, block}; }
};

/// For a variable on the grid's axes in any order. If it has one more dimension at its end, such as the
/// corners of a cell, that stays last. One with unnamed dimensions has the shape of the grid.
[[nodiscard]] CellValues cell_values(const Grid& grid, const View& view, const Variable& variable);

/// The values at every point of a box of the grid, row-major.
[[nodiscard]] std::vector<double> spread_over(const CellValues& values, const Box& box);

/// Calls `visit(cell, value)` for every cell of the footprint, in no set order.
void for_each_cell(const CellValues& values, const std::function<void(Index, double)>& visit);

/// Calls `visit(i, value)` with the value at each of `points`, and reads only the blocks that hold them.
void for_each_point(const CellValues& values, const Shape& grid, std::span<const Index> points,
                    const std::function<void(Index, double)>& visit);

}  // namespace eofkit::dataset
