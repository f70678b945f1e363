// The corners of a curvilinear grid's cells, from their centres.
#pragma once

#include "dataset/mesh/polygons.hpp"

namespace eofkit::dataset {

/// Places that may be those of the corners, as a model's staggered grid gives them. Rows × columns.
struct Staggered {
  Shape shape;
  std::vector<Vector> places;
};

/// Gives four corners to each cell that has a centre. They lie midway between the centres along the last two
/// axes of `shape`, also where the array's edges meet: at a seam, in a fold or between faces. Other edges,
/// and those of holes, are mirrored. A place among the `hints` is taken where it lies close to such a corner.
void add_midway_corners(regrid::Polygons& cells, const Shape& shape, std::span<const Staggered> hints = {});

/// The same for some of the cells, ascending, of a grid that has four corners or more.
void replace_by_midway_corners(regrid::Polygons& cells, const Shape& shape, std::span<const Index> wrong);

}  // namespace eofkit::dataset
