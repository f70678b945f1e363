// The transform that takes maps onto another horizontal grid.
#pragma once

#include "regrid/weights.hpp"
#include "transform/transformed_field.hpp"

namespace eofkit::transform {

/// Weights with the meshes that they join, which may have lost their corners. Variables can share one.
struct Remap {
  regrid::Mesh source;
  std::shared_ptr<const regrid::Mesh> target;
  regrid::Weights weights;
  RegridMethod method = RegridMethod::conservative;
};

struct Regridding {
  std::shared_ptr<const Remap> remap;
  double min_cover = 0.5;
  std::shared_ptr<const dataset::Field> output;
  // The axes of the meshes, among those of the input and of the output.
  std::vector<Index> source_plane;
  std::vector<Index> target_plane;
  dataset::GridMatch others;  ///< How the remaining axes correspond.
  Index room = 0;             ///< The bytes that a thread's sums may take, if that spares decoding.
};

/// Appends the transform, and narrows the source's selection to about what it draws on. Throws an input error
/// if that is nothing.
void regrid_maps(TransformedField& transformed, Regridding regridding);

}  // namespace eofkit::transform
