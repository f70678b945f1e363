// The projections of grids as CF's grid mappings, from which `dataset` has latitudes, longitudes and areas.
#pragma once

#include "io/formats/grib/inventory.hpp"

namespace eofkit::io::grib {

struct Projection {
  Attributes mapping;
  double first_x = 0;  ///< Of the first point, in metres.
  double first_y = 0;
};

/// For Lambert's conformal and azimuthal projections, the polar stereographic one and Mercator's. Empty for
/// other grids. Throws an input error if the keys make no sense.
[[nodiscard]] std::optional<Projection> projection_of(const Grid& grid);

[[nodiscard]] Attributes rotated_pole_of(const Grid& grid);

}  // namespace eofkit::io::grib
