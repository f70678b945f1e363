// What eofkit makes of a CSV file around Arrow's parser: its layout, its numbers and its dates.

#include <cmath>

#include "cf/time/written_dates.hpp"
#include "core/text.hpp"
#include "dataset/csv/csv_layout.hpp"
#include "harness.hpp"

void eofkit::fuzz::run(std::string_view input) {
  const dataset::CsvLayout layout =
      dataset::find_csv_layout(input, [](std::string_view heading) { return heading == "time"; });
  require(layout.start <= std::ssize(input) && layout.width >= std::ssize(layout.columns),
          "rows in the file");
  dataset::Fields fields;
  std::vector<std::string> dates;
  for (const std::string& line : split(input.substr(layout.start), "\r\n")) {
    dataset::split_fields(line, layout.separator, fields);
    fields.resize(layout.width);
    if (layout.passes_over(std::vector<std::string_view>(fields.begin(), fields.end()))) continue;
    for (std::size_t c = 0; c < layout.columns.size(); ++c) {
      if (layout.columns[c].has_numbers()) (void)dataset::csv_number(fields[c], layout.decimal_marks[c]);
      if (layout.columns[c].has_dates()) dates.push_back(fields[c]);
    }
  }
  const std::vector<std::string_view> texts(dates.begin(), dates.end());
  for (const cf::Instant instant : cf::parse_written_dates(texts, cf::Calendar::standard))
    require(std::isfinite(instant), "a time");
}
