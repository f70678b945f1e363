// Where a field's cell areas, volumes and thicknesses can be had. docs/weights.md lists the sources in order.
#pragma once

#include "dataset/weights/cell_factors.hpp"

namespace eofkit::dataset {

/// A product of factors. Only ratios between points matter.
struct Sizes {
  struct AlongAxis {
    Index axis = 0;
    std::vector<double> factors;
    void serialize(auto& archive) { archive(axis, factors); }
  };

  std::vector<AlongAxis> along_axes;
  std::vector<CellFactor> factors;
  std::vector<std::string> sources;  ///< In words. Empty if no size was found.

  [[nodiscard]] bool is_found() const { return !sources.empty(); }
  void multiply(const Sizes& other);
  void serialize(auto& archive) { archive(along_axes, factors, sources); }
};

// From variables that state the sizes.
[[nodiscard]] Sizes stated_areas(const Field& field);
[[nodiscard]] Sizes stated_volumes(const Field& field);
[[nodiscard]] Sizes stated_thicknesses(const Field& field);

// From coordinates.
/// Whether an axis only numbers its levels, and so says nothing of their thickness.
[[nodiscard]] bool numbers_levels(const Field& field, const Axis& axis);
/// Whether the grid is of latitudes and longitudes at about even steps, so that areas go as the cosine.
[[nodiscard]] bool is_regular(const Grid& grid);
[[nodiscard]] Sizes cosines_of_latitude(const Field& field);
[[nodiscard]] Sizes sizes_along(const Field& field, Index axis, Journal& journal);
[[nodiscard]] Sizes areas_from_coordinates(const Field& field, Journal& journal);

}  // namespace eofkit::dataset
