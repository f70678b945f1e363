#include "dataset/tables/row_table.hpp"

#include <cmath>
#include <optional>

#include "cf/cell_geometry.hpp"
#include "core/text.hpp"
#include "dataset/tables/text_lines.hpp"

namespace eofkit::dataset {
namespace {

/// "1,000" is a thousand in some countries and one in others.
bool could_be_thousands(std::string_view field, char mark) {
  const std::size_t at = field.find(mark);
  return at >= 1 && at <= 3 && field.size() == at + 4 && field[0] != '0';
}

struct Layout {
  std::size_t width = 2;
  std::size_t row = 0;
  std::size_t latitude = 1;
  std::optional<std::size_t> thickness;
  std::optional<std::size_t> longitude;
  std::optional<std::size_t> level;
  std::vector<std::string> unused;
  bool from_header = false;
};

/// Empty unless the line names a latitude column and has a column for the row.
std::optional<Layout> parse_header(const Fields& fields) {
  Layout layout{.width = fields.size(), .from_header = true};
  std::optional<std::size_t> row;
  std::optional<std::size_t> latitude;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const std::string name = lower(trim(fields[i].substr(0, fields[i].find_first_of("(["))));  // Drops units.
    const auto claim = [&](std::optional<std::size_t>& column) {
      if (column) throw input_error("the header names '{}' twice. Remove one of the columns.", name);
      column = i;
    };
    if (is_one_of(name, {"row", "rows", "index"})) {
      claim(row);
    } else if (is_one_of(name, {"lat", "latitude"})) {
      claim(latitude);
      if (lower(fields[i]).find("rad") != std::string::npos)
        throw input_error("latitudes must be in degrees. Convert them.");
    } else if (is_one_of(name, {"thickness", "dz"})) {
      claim(layout.thickness);
    } else if (is_one_of(name, {"lon", "long", "longitude"})) {
      claim(layout.longitude);
    } else if (is_one_of(name, {"level", "lev", "depth"})) {
      claim(layout.level);
    } else if (!name.empty()) {
      layout.unused.emplace_back(fields[i]);
    }
  }
  if (!row && latitude && fields[0].empty()) row = 0;  // As pandas and R write their index.
  // A title may have the word "row" in it too, but not beside another column's name.
  const auto is_column_name = [](const std::string& name) { return is_one_of(lower(name), {"x", "y"}); };
  if (row && !latitude &&
      (std::ranges::any_of(layout.unused, is_column_name) || layout.thickness || layout.longitude ||
       layout.level)) {
    throw input_error("the header has no column named lat. Add one, or rename the latitudes.");
  }
  if (!row || !latitude) return std::nullopt;
  layout.row = *row;
  layout.latitude = *latitude;
  return layout;
}

RowRecord parse_record(const Fields& fields, const Layout& layout, Index rows) {
  if (fields.size() > layout.width && !layout.from_header) {
    throw input_error(
        "there are {} columns and no header that names them. Add one, such as row,lat,thickness.",
        fields.size());
  }
  if (fields.size() > layout.width)
    throw input_error("there are {} columns, but the header names {}.", fields.size(), layout.width);
  const auto number = [&](std::size_t column, const char* name) {
    if (column >= fields.size() || fields[column].empty())
      throw input_error("the {} is missing. Each line needs row,lat.", name);
    const auto value = number_in(fields[column]);
    if (!value || !std::isfinite(*value))
      throw input_error("the {} '{}' is not a number.", name, fields[column]);
    return *value;
  };
  const double row = number(layout.row, "row");
  if (row < 0 || row >= real(rows) || row != std::floor(row)) {
    throw input_error("there is no row {}. The matrix has rows 0 to {}.", fields[layout.row], rows - 1);
  }
  RowRecord record{.row = static_cast<Index>(row), .latitude = number(layout.latitude, "latitude")};
  if (!cf::is_latitude(record.latitude))
    throw input_error("the latitude {} is not between -90 and 90.", fields[layout.latitude]);
  if (layout.thickness) {
    record.thickness = number(*layout.thickness, "thickness");
    if (record.thickness < 0) throw input_error("the thickness {} is negative.", fields[*layout.thickness]);
  }
  for (const auto& [column, name] : {std::pair(layout.thickness, "thickness"), {layout.level, "level"}}) {
    if (!column || *column >= fields.size() || !could_be_thousands(fields[*column], ',')) continue;
    throw input_error(
        "the comma in the {} {} could mark decimals or thousands. Write it with a decimal point.", name,
        fields[*column]);
  }
  const auto if_given = [&](std::optional<std::size_t> column) {
    const auto value = column && *column < fields.size() ? number_in(fields[*column]) : std::nullopt;
    return value && std::isfinite(*value) ? *value : std::nan("");
  };
  record.longitude = if_given(layout.longitude);
  record.level = if_given(layout.level);
  return record;
}

/// In a table with decimal commas, "1.500" may be fifteen hundred.
class MarkWatch {
 public:
  void check(const Fields& fields, const Layout& layout) {
    for (const auto column :
         {std::optional(layout.latitude), layout.longitude, layout.thickness, layout.level}) {
      if (!column || *column >= fields.size()) continue;
      has_commas_ |= fields[*column].find(',') != std::string_view::npos;
      if ((column == layout.thickness || column == layout.level) && could_be_thousands(fields[*column], '.'))
        doubtful_ = fields[*column];
    }
    if (has_commas_ && !doubtful_.empty())
      throw input_error(
          "the table has decimal commas, so the point in {} could mark thousands. Use one decimal mark, and "
          "none for thousands.",
          doubtful_);
  }

 private:
  bool has_commas_ = false;
  std::string doubtful_;
};

}  // namespace

RowTableColumns read_row_table(const std::string& path, Index rows,
                               const std::function<void(const RowRecord&)>& visit) {
  Layout layout;
  std::optional<char> delimiter;  // Fixed by the first record. What precedes that is a title or the header.
  std::vector<bool> seen(rows);
  Fields fields;
  MarkWatch marks;
  for_each_line(path, [&](std::string_view line, Index /*number*/) {
    split_fields(line, delimiter.value_or(delimiter_of(line)), fields);
    if (fields.empty() || is_summary(fields[0])) return;
    if (!delimiter) {
      if (auto header = parse_header(fields)) layout = std::move(*header);
      const auto is_number = [&](std::size_t column) {
        return column < fields.size() && number_in(fields[column]);
      };
      const bool is_title = !is_number(layout.latitude) && !layout.from_header && fields[0] != "0";
      if (!is_number(layout.row) || is_title) return;
      delimiter = delimiter_of(line);
    }
    const RowRecord record = parse_record(fields, layout, rows);
    marks.check(fields, layout);
    if (seen[record.row]) throw input_error("row {} is given twice. Each row needs one line.", record.row);
    seen[record.row] = true;
    visit(record);
  });
  if (const auto absent = std::find(seen.begin(), seen.end(), false); absent != seen.end()) {
    throw input_error(
        "{}: there is no line for row {}. The matrix has {}, and each needs a line with row,lat, from row 0.",
        path, absent - seen.begin(), counted(rows, "row"));
  }
  return {layout.thickness.has_value(), layout.unused};
}

}  // namespace eofkit::dataset
