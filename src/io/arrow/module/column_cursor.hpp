// Parquet's types, and the cells of one column of a row group.
#pragma once

#include <parquet/file_reader.h>

#include "io/arrow/table_file.hpp"

namespace eofkit::io::with_arrow {

/// A column's name and kind. A list has the name of its outer field.
[[nodiscard]] Column describe(const parquet::ColumnDescriptor& column);

/// From the statistics of a column of numbers or instants.
[[nodiscard]] std::optional<std::pair<double, double>> extremes_of(const parquet::ColumnChunkMetaData& chunk,
                                                                   const parquet::ColumnDescriptor& column);

/// Streams a column a page at a time. One cursor serves for just one of the three ways to read.
class ColumnCursor {
 public:
  virtual ~ColumnCursor() = default;

  /// Keys come as the file's own dictionary where it has one, and are then never decoded.
  [[nodiscard]] static std::unique_ptr<ColumnCursor> open(parquet::RowGroupReader& group, int column,
                                                          bool is_for_keys);

  virtual void read(Index rows, Keys& keys) = 0;
  virtual void read(Index rows, std::vector<double>& values) = 0;
  virtual void read_lists(const std::function<bool(std::span<const double>)>& visit) = 0;
};

}  // namespace eofkit::io::with_arrow
