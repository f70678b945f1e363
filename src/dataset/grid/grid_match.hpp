// Finding the points of one grid in another that has them too.
#pragma once

#include "dataset/catalog/field.hpp"

namespace eofkit::dataset {

struct GridMatch {
  static constexpr Index absent = -1;

  struct TargetAxis {
    Index source = absent;       ///< It can be absent only if the axis has one entry, or is regridded.
    std::vector<Index> indices;  ///< In the source's axis, of each entry. Some may be absent.
    void serialize(auto& archive) { archive(source, indices); }
  };

  std::vector<TargetAxis> axes;
  /// For each of the source's axes that no target axis stands for, the one index that is selected; otherwise,
  /// and for those that are regridded, `absent`.
  std::vector<Index> fixed;

  void serialize(auto& archive) { archive(axes, fixed); }
};

struct GridMatching {
  bool may_skip = false;  ///< Whether the target may have only every few of the source's points.
  // The axes that are regridded, and so are not matched.
  std::vector<Index> source_plane;
  std::vector<Index> target_plane;
  std::string target_name = "the modes";  ///< In the plural, for messages.
};

/// Matches the selected parts of two grids, whatever the order and direction of the
/// axes and the longitude convention. Points beyond the source's edges are absent. Throws an input error
/// that says what differs.
[[nodiscard]] GridMatch match_grids(const Field& source, const Field& target, const GridMatching& matching);

}  // namespace eofkit::dataset
