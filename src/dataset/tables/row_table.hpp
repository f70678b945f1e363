// The text table of `--row-coords`.
#pragma once

#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "core/index.hpp"

namespace eofkit::dataset {

struct RowRecord {
  Index row = 0;
  double latitude = 0;
  double thickness = 1;
  double longitude = NAN;  ///< NaN if it is not given as a number, as is the next.
  double level = NAN;
};

struct RowTableColumns {
  bool has_thickness = false;
  std::vector<std::string> unused;  ///< Names in the header that mean nothing to eofkit.
};

/// Streams the table for a matrix of `rows` rows, and checks that each row is given exactly once. A header is
/// needed for more than two columns.
RowTableColumns read_row_table(const std::string& path, Index rows,
                               const std::function<void(const RowRecord&)>& visit);

}  // namespace eofkit::dataset
