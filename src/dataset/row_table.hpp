// The text table of `--row-coords`.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/index.hpp"

namespace eofkit::dataset {

struct RowRecord {
  Index row = 0;
  double latitude = 0;
  double thickness = 1;
};

struct RowTableColumns {
  bool has_thickness = false;
  std::vector<std::string> unused;  ///< Names in the header that do not affect the weights.
};

/// Streams the table for a matrix of `rows` rows, and checks that each row is given exactly once.
/// Fields are parted by commas, semicolons, tabs or blanks. A header is needed for more than two columns.
RowTableColumns read_row_table(const std::string& path, Index rows,
                               const std::function<void(const RowRecord&)>& visit);

}  // namespace eofkit::dataset
