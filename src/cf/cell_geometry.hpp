// The sizes of cells along one axis of a rectilinear grid.
#pragma once

#include <span>
#include <vector>

#include "cf/axes.hpp"
#include "cf/sphere.hpp"

namespace eofkit::cf {

struct Cell {
  double low;
  double high;
};

struct CellSizes {
  enum class Source : std::uint8_t { bounds, midpoints, midpoints_despite_bounds };

  /// Latitude: the difference of the sines of the edges. Longitude: degrees. Vertical: the axis's units.
  std::vector<double> sizes;
  std::vector<Cell> cells;  ///< The edges, in the coordinate's units.
  Source source = Source::midpoints;
};

/// From `bounds` (two for each centre) if they are given and enclose their centres. Otherwise from edges
/// midway between the centres, mirrored at the ends and clipped at the poles or at zero. Beside a hole in an
/// otherwise smooth horizontal axis they are mirrored too. The centres must be finite and may come in any
/// order.
[[nodiscard]] CellSizes cell_sizes(Role role, std::span<const double> centres,
                                   std::span<const double> bounds);

/// Never negative, even where rounding has carried a latitude past the pole.
[[nodiscard]] double cos_latitude(double degrees);

}  // namespace eofkit::cf
