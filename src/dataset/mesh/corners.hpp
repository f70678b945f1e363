// Where the corners of cells that are given one by one can be had.
#pragma once

#include "dataset/mesh/layouts.hpp"
#include "regrid/mesh.hpp"

namespace eofkit::dataset {

/// Whether the latitudes and longitudes have CF bounds with three corners or more.
[[nodiscard]] bool states_corners(const Domain& domain);

/// To cells with centres, from the first of: their bounds, a mesh's faces, a map projection, their neighbours
/// and their rings. Without any of these, the cells stay as they are.
void add_corners(regrid::Polygons& cells, const Shape& shape, const Domain& domain, const View& view,
                 Journal& journal);

/// The cells of a mesh in degrees. A node's is its median dual. Centres that
/// `cells` lacks are the nodes, or the middles of the faces.
void add_topology(regrid::Polygons& cells, const Topology& topology, const Grid& grid, const View& view);

}  // namespace eofkit::dataset
