// The cells along one axis of a mesh.
#pragma once

#include <span>

#include "cf/cell_geometry.hpp"
#include "regrid/mesh.hpp"

namespace eofkit::dataset {

/// The cells of `cf::cell_sizes`, each around its own centre and within the poles. Edges that only round-off
/// keeps apart, from each other or from a pole, are made one, also across the seam.
[[nodiscard]] regrid::Intervals intervals_of(cf::Role role, std::vector<double> centres,
                                             std::span<const double> bounds);

}  // namespace eofkit::dataset
