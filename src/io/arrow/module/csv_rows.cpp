#include <arrow/csv/parser.h>
#include <arrow/memory_pool.h>

#include "io/arrow/module/module.hpp"

namespace eofkit::io::with_arrow {

Index split_csv(std::string_view text, char separator, Index width,
                const std::function<void(CsvRows&)>& visit) {
  constexpr Index cells_at_once = 64 * kibibyte;
  CsvRows rows;
  arrow::csv::ParseOptions options;
  options.delimiter = separator;
  options.newlines_in_values = true;
  options.invalid_row_handler = [&](const arrow::csv::InvalidRow& row) {
    rows.uneven.emplace_back(row.text);
    return arrow::csv::InvalidRowResult::Skip;
  };
  arrow::csv::BlockParser parser(arrow::system_memory_pool(), options, narrow<std::int32_t>(width), -1,
                                 narrow<std::int32_t>(std::max<Index>(16, cells_at_once / width)));
  std::uint32_t taken = 0;
  arrow::Status status = parser.Parse(text, &taken);
  if (status.ok()) rows.cells.resize(parser.num_rows() * width);
  for (std::int32_t column = 0; column < width && status.ok(); ++column) {
    Index at = column;
    status = parser.VisitColumn(column, [&](const std::uint8_t* bytes, std::uint32_t size, auto...) {
      rows.cells[std::exchange(at, at + width)] = {reinterpret_cast<const char*>(bytes), size};
      return arrow::Status::OK();
    });
  }
  if (!status.ok()) throw input_error("it cannot be read as CSV: {}.", status.message());
  visit(rows);
  return taken;
}

}  // namespace eofkit::io::with_arrow
