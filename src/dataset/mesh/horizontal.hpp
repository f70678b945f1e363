// A field's horizontal cells as geometry.
#pragma once

#include "dataset/catalog/field.hpp"
#include "regrid/mesh.hpp"

namespace eofkit::dataset {

/// Whether cells that are given one by one get their corners. Those between axes always have their bounds.
enum class Corners : std::uint8_t { skipped, if_any, required };

struct Horizontal {
  /// Of the whole grid, whatever is selected. Its shape is that of `axes`.
  regrid::Mesh mesh;
  std::vector<Index> axes;  ///< Of the field's Grid, ascending. They need not be adjacent.
};

/// `Horizontal::axes`, from metadata alone. None if the points have no places.
[[nodiscard]] std::vector<Index> horizontal_axes(const Domain& domain);

/// It reads the coordinates, and is not collective. Errors name the field, as for points without places.
[[nodiscard]] Horizontal horizontal_of(const Field& field, Corners corners, Journal& journal);
/// The same for a grid that no field is read on. `view` is that of its schema.
[[nodiscard]] Horizontal horizontal_of(const Domain& domain, const View& view, Corners corners,
                                       Journal& journal);

}  // namespace eofkit::dataset
