// Filling in the cells of a mesh.
#pragma once

#include <span>

#include "regrid/mesh.hpp"
#include "regrid/place.hpp"

namespace eofkit::dataset {

using cf::Vector;
using regrid::Place;

[[nodiscard]] inline std::vector<Vector> directions_of(std::span<const double> north,
                                                       std::span<const double> east) {
  std::vector<Vector> directions(north.size());
  std::ranges::transform(north, east, directions.begin(), Vector::at);
  return directions;
}

/// Gives every cell so many corners, all missing.
inline void make_room_for_corners(regrid::Polygons& cells, Index corners) {
  cells.corners = corners;
  cells.corner_latitudes.assign(corners * cells.latitudes.size(), NAN);
  cells.corner_longitudes.assign(corners * cells.latitudes.size(), NAN);
}

/// The longitude follows the convention of the cell's centre.
inline void set_corner(regrid::Polygons& cells, Index cell, Index corner, Place place) {
  cells.corner_latitudes[cell * cells.corners + corner] = place.latitude;
  cells.corner_longitudes[cell * cells.corners + corner] =
      place.longitude + 360 * std::round((cells.longitudes[cell] - place.longitude) / 360);
}

// Four corners go anticlockwise from the lower left, as in CF. These are 1 for the upper ones and the right
// ones.
[[nodiscard]] constexpr Index up_of(Index corner) { return corner / 2; }
[[nodiscard]] constexpr Index right_of(Index corner) { return corner == 1 || corner == 2 ? 1 : 0; }

}  // namespace eofkit::dataset
