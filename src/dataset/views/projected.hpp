// A grid along the x and y of a map.
#pragma once

#include "cf/map_projection.hpp"
#include "dataset/views/view.hpp"

namespace eofkit::dataset {

/// It refers into a schema.
struct MapGrid {
  const Variable* mapping = nullptr;
  const Variable* x = nullptr;
  const Variable* y = nullptr;
  cf::Unprojection unproject;
  bool is_rotated = false;
};

/// Empty unless the variable has both axes, and a grid mapping that eofkit knows.
[[nodiscard]] std::optional<MapGrid> map_grid_of(const Schema& schema, const Variable& variable);

struct MapAxis {
  /// In metres from the false origin, or in degrees, as are the bounds, if there are any.
  std::vector<double> centres;
  std::vector<double> bounds;
  std::vector<double> widths;  ///< In the coordinate's own units.
};

/// For the map's `x` or its `y`.
[[nodiscard]] MapAxis read_map_axis(const View& view, const MapGrid& map, const Variable& coordinate);

}  // namespace eofkit::dataset
