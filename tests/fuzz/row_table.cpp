// The table of --row-coords, for a matrix of three rows.

#include "dataset/tables/row_table.hpp"

#include <cmath>

#include "harness.hpp"

void eofkit::fuzz::run(std::string_view input) {
  constexpr Range rows = {0, 3};
  Index records = 0;
  dataset::read_row_table(as_file(input), rows.size(), [&](const dataset::RowRecord& record) {
    require(rows.contains(record.row) && std::abs(record.latitude) < 91, "a place for a row");
    require(std::isfinite(record.thickness) && record.thickness >= 0, "a thickness");
    ++records;
  });
  require(records == rows.size(), "one record for each row");
}
