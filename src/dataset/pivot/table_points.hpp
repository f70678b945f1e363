// A table's distinct points, as a grid or as stations, from the tuples of its point columns.
#pragma once

#include "dataset/pivot/column_roles.hpp"
#include "dataset/pivot/numbering.hpp"
#include "dataset/pivot/pivoted_file.hpp"

namespace eofkit::dataset {

struct TablePoints {
  std::vector<Dimension> axes;
  std::vector<Coordinate> coordinates;
  std::vector<Index> point_of_tuple;  ///< Row-major over the axes.
  bool has_stations = false;          ///< Then they are the last axis.
  std::string merged_names;           ///< An example of two spellings that were taken for one station.
  std::string moved_station;          ///< An example of one with more than one place.

  [[nodiscard]] Shape shape() const;
  /// "station Oslo", or "lat 10, lon 20".
  [[nodiscard]] std::string describe(Index point) const;
  /// Adds the axis of stations.
  void add_stations(std::vector<std::string> names);
};

/// If it `merges_spellings`, names that differ only in letter case or a final full stop are one station.
[[nodiscard]] TablePoints interpret_points(const Numbering& tuples, const ColumnRoles& roles,
                                           bool merges_spellings);

/// Whether a tuple's place is within the input's latitudes and longitudes, or may be.
[[nodiscard]] bool lies_in_box(std::string_view tuple, const ColumnRoles& roles, const spec::Input& input);

}  // namespace eofkit::dataset
