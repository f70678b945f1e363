// Curvilinear grids, meshes and stations, whose places each have a latitude and a longitude.
#pragma once

#include "results/report/layout.hpp"

namespace eofkit::html {

/// The axes of more than one entry along which such coordinates run, or those of a rotated pole. Empty if
/// there are none.
[[nodiscard]] std::vector<Index> placed_axes(const dataset::Field& field);

/// A curvilinear grid is reduced in blocks, and scattered places in bins of nearly equal area. The latter
/// hold 4 bytes for each place.
[[nodiscard]] Layout lay_out_places(const dataset::Field& field, const Plane& plane, Index most_cells);

}  // namespace eofkit::html
