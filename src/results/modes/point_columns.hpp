// The coordinates of a field's points, as the columns of a table.
#pragma once

#include "dataset/catalog/field.hpp"
#include "io/arrow/table_writer.hpp"

namespace eofkit::results {

/// For one rank. Each axis has a column: its coordinate, its stations' names, or else its index. Latitudes
/// and longitudes that are no axes follow.
class PointColumns {
 public:
  explicit PointColumns(const dataset::Field& field);

  /// With a row for each of these points of the grid.
  [[nodiscard]] std::vector<io::OutputColumn> at(std::span<const Index> points) const;

 private:
  /// A column with a cell for each entry of an axis, or with none for the index.
  struct AlongAxis {
    Index axis = 0;
    io::OutputColumn column;
  };

  void add_axis(Index axis);

  const dataset::Field& field_;
  dataset::View view_;
  std::vector<AlongAxis> along_axes_;
};

}  // namespace eofkit::results
