// Horizontal grids as geometry. Angles are in degrees, and longitudes may follow any convention.
#pragma once

#include <variant>
#include <vector>

#include "core/box.hpp"

namespace eofkit::regrid {

/// The cells along one axis, in their stored order, which may descend or turn at a seam.
struct Intervals {
  std::vector<double> centres;
  std::vector<double> bounds;  ///< Two for each centre, the lower first. For longitudes, the western.
};

/// Cells between latitude and longitude axes, with edges along parallels and meridians.
struct Rectilinear {
  Intervals latitude;
  Intervals longitude;
  bool is_latitude_first = true;  ///< Whether longitude varies fastest.
};

/// Cells that are given one by one. One with a NaN centre is no cell.
struct Polygons {
  std::vector<double> latitudes;
  std::vector<double> longitudes;
  Index corners = 0;  ///< For each cell; 0 if there are only centres, as for stations.
  /// Cells × corners, in either direction. A cell with fewer repeats one, or has NaN.
  std::vector<double> corner_latitudes;
  std::vector<double> corner_longitudes;
  /// Whether each cell is the box of parallels and meridians around its corners, as on a reduced Gaussian
  /// grid. Otherwise edges are great circles.
  bool are_boxes = false;
};

/// Cells are numbered row-major, as they are stored.
struct Mesh {
  Shape shape;  ///< Of the horizontal axes. With two, neighbours in the array are neighbours on the sphere.
  std::variant<Rectilinear, Polygons> cells;
  /// Ascending. The cells that repeat another, as in a halo or a fold. As sources they get no weight.
  /// In a rectilinear mesh only whole rows and columns count.
  std::vector<Index> repeats;

  [[nodiscard]] Index size() const { return volume(shape); }
};

}  // namespace eofkit::regrid
