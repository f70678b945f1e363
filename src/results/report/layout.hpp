// From the points of a grid to the cells that a figure draws.
#pragma once

#include "results/report/ruler.hpp"

namespace eofkit::html {

/// The axes of a grid that one figure spans. Its places are numbered row-major over them, in this order.
struct Plane {
  std::vector<Index> axes;
  bool is_placed = false;  ///< Whether each place has a latitude and a longitude of its own.
  Index places = 1;
};

/// The horizontal axes, where there is geography. Otherwise two at most, with a vertical one first.
[[nodiscard]] Plane plane_of(const dataset::Field& field);

struct Layout {
  Index cells = 0;
  /// The cell that a place is averaged into, or -1 for one without coordinates.
  std::function<Index(Index place)> cell_of;
  /// Where the cells lie. Its "kind" is "line", "plane", "grid", "curvilinear", "mesh" or "stations".
  Json description;
  bool is_reduced = false;
};

/// What a description takes for each cell at most, unless the cells lie between the edges of two axes.
inline constexpr Index bytes_per_position = 8;

[[nodiscard]] Layout lay_out(const dataset::Field& field, const Plane& plane, Index most_cells);

}  // namespace eofkit::html
