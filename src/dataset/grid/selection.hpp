// Which points the user chose. They keep their numbers in the whole grid until results are written.
#pragma once

#include "cf/ranges.hpp"
#include "core/point_set.hpp"
#include "dataset/grid/grid.hpp"

namespace eofkit::dataset {

/// The name under which the variable of --mask is presented.
inline constexpr const char* mask_alias = "--mask";

/// Each with the axis of the grid that it applies to.
using AxisSlices = std::vector<std::pair<Index, cf::Slice>>;

/// Results are written on the cropped grid, which has only the kept indices of each axis.
struct Selection {
  PointSet points;
  /// A box across the seam of a longitude axis starts, in the cropped grid, at its western edge: at the place
  /// `turn` among the kept indices.
  Index turned_axis = -1;
  Index turn = 0;

  [[nodiscard]] Index cropped_length(Index axis, Index length) const {
    return points.places(axis, {0, length}).size();
  }
  /// The index in the whole axis of an entry of the cropped one.
  [[nodiscard]] Index stored_index(Index axis, Index length, Index entry) const;
  /// What is added to the longitude at an index of the turned axis, to keep the cropped axis in order.
  [[nodiscard]] double longitude_shift(const Grid& grid, Index index) const;
  /// The number in the cropped grid of a selected point.
  [[nodiscard]] Index cropped_point(const Shape& grid, Index point) const;
  void serialize(auto& archive) { archive(points, turned_axis, turn); }
};

/// Applies the slices and --mask, and unless a row table gives the coordinates, --lat, --lon and --level. An
/// option that selects nothing is an input error that gives the range of the data.
[[nodiscard]] Selection select_points(const FieldView& file, const Grid& grid, const AxisSlices& slices,
                                      const spec::Input& input, Journal& journal);

}  // namespace eofkit::dataset
