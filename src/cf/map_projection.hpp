// From the coordinates of a projected grid to the Earth (CF appendix F; Snyder 1987).
#pragma once

#include <functional>
#include <optional>

#include "core/schema.hpp"

namespace eofkit::cf {

struct Place {
  double latitude = 0;  ///< In degrees, as is the next.
  double longitude = 0;
  double area = 1;  ///< On the Earth, of a unit square of the map there.
};

/// Takes x and y in metres from the false origin, or for a rotated pole in degrees.
using Unprojection = std::function<Place(double x, double y)>;

/// For the attributes of a grid mapping: polar stereographic, Mercator's two, Lambert's conformal, azimuthal
/// and cylindrical ones, Albers's, and a rotated pole. Empty for others, and if a parameter is lacking. The
/// Earth is WGS 84 unless they give its size.
[[nodiscard]] Unprojection unprojection_of(const Attributes& mapping);

}  // namespace eofkit::cf
