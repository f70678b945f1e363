// Finding the points of one grid in another.
#pragma once

#include "dataset/catalog/field.hpp"

namespace eofkit::dataset {

/// A value is (1 − share) of that at the stored index `first` and `share` of that at `second`.
struct Stencil {
  static constexpr Index nowhere = -1;

  Index first = nowhere;
  Index second = nowhere;  ///< Equal to `first` if the share is 0.
  double share = 0;
};

struct Regridding {
  static constexpr Index absent = -1;

  struct TargetAxis {
    Index source = absent;  ///< It can be absent only if the axis has one entry.
    std::vector<Stencil> stencils;
    void serialize(auto& archive) { archive(source, stencils); }
  };

  std::vector<TargetAxis> axes;
  /// For each of the source's axes that no target axis stands for, the one index that is selected; otherwise
  /// `absent`.
  std::vector<Index> fixed;
  bool interpolates = false;

  void serialize(auto& archive) { archive(axes, fixed, interpolates); }
};

struct GridMatching {
  bool may_interpolate = false;  ///< In latitude and longitude.
  bool may_skip = false;         ///< Whether the target may have only every few of the source's points.
};

/// Matches the selected part of `source` with the whole of `target`, whatever the order and direction of the
/// axes and the longitude convention. Points beyond the source's edges are nowhere. Throws an input error
/// that says what differs.
[[nodiscard]] Regridding match_grids(const Field& source, const Field& target, GridMatching matching);

}  // namespace eofkit::dataset
