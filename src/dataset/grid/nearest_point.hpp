#pragma once

#include "dataset/catalog/field.hpp"
#include "dataset/tables/sites.hpp"

namespace eofkit::dataset {

struct NearestPoint {
  Index point = -1;  ///< The lowest-numbered among equals, such as the levels of a column.
  double kilometres = HUGE_VAL;
  double latitude = 0;
  double longitude = 0;
};

/// Throws an input error that blames `option` unless the field's points have latitudes and longitudes.
void require_places(const Field& field, std::string_view option);

/// Collective. The nearest among all ranks' `points`.
[[nodiscard]] NearestPoint nearest_point(const parallel::Communicator& comm, const Field& field,
                                         std::span<const Index> points, const Site& site);

}  // namespace eofkit::dataset
