#include "dataset/csv/csv_layout.hpp"

#include <cmath>
#include <map>

#include "cf/time/written_dates.hpp"
#include "core/text.hpp"
#include "dataset/tables/table.hpp"

namespace eofkit::dataset {
namespace {

using Look = io::Column::Look;

constexpr Index most_sampled_lines = 1000;
constexpr Index most_title_lines = 200;
constexpr Index most_unit_lines = 3;
constexpr auto nowhere = std::string_view::npos;
/// In place of a column's decimal mark, if its comma sets off a code.
constexpr char code_mark = '!';

struct Line {
  std::string_view text;
  Fields fields;
};

std::optional<double> any_number(std::string_view cell) {
  return number_in(cell, TableColumn::Kind::quantity);
}

/// The decimal mark that a number shows beyond doubt, or 0.
char mark_shown_by(std::string_view number) {
  const std::size_t last = number.find_last_of(",.");
  if (last == nowhere || could_be_thousands(number, number[last])) return 0;
  return number[last];
}

template <class Value>
Value commonest(std::span<const Line> lines, const auto& value_of) {
  std::map<Value, Index> counts;
  // A title may be long, so the later lines count.
  for (const Line& line : lines.subspan(lines.size() / 2)) ++counts[value_of(line)];
  return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;
}

std::vector<Line> lines_of(std::string_view head) {
  std::vector<Line> lines;
  for (std::size_t at = head.starts_with("\xEF\xBB\xBF") ? 3 : 0;
       at < head.size() && std::ssize(lines) < most_sampled_lines;) {
    const std::size_t end = std::min(head.find_first_of("\r\n", at), head.size());
    const std::string_view text = head.substr(at, end - at);
    if (text.find_first_not_of(" \t,;|\"`") != nowhere) lines.push_back({text});
    at = end + 1;
  }
  return lines;
}

char separator_in(const Line& line) {
  const std::string_view text = line.text;
  if (std::ranges::count(text, '|') > 0 && text.find_first_of(";\t") == nowhere &&
      std::ranges::count(text, '|') >= std::ranges::count(text, ','))
    return '|';
  return separator_of(text);
}

/// Blanks part the cells only where few lines have anything else. The rest of a broken cell has not.
char separator_among(std::vector<Line> lines) {
  const auto has_blanks = [](const Line& line) { return separator_in(line) == ' '; };
  if (4 * std::ranges::count_if(lines, has_blanks) > 3 * std::ssize(lines)) return ' ';
  std::erase_if(lines, has_blanks);
  return commonest<char>(lines, separator_in);
}

/// Joins the lines of each record that breaks within quotes, and returns whether there is one.
bool split_lines(std::vector<Line>& lines, char separator) {
  std::vector<Line> records;
  bool is_open = false;
  bool has_breaks = false;
  for (const Line& line : lines) {
    if (!is_open) records.push_back(line);
    Line& record = records.back();
    record.text = {record.text.data(), line.text.data() + line.text.size()};
    if (is_open && line.text.find('"') == nowhere) continue;
    is_open = !split_fields(record.text, separator, record.fields);
    has_breaks |= is_open;
  }
  lines = std::move(records);
  return has_breaks;
}

/// R's write.table puts each row's name first, in quotes, and gives that column no heading.
void head_row_names(std::span<Line> lines, const std::function<bool(std::string_view)>& names_time) {
  Fields& headings = lines[0].fields;
  const bool has_time = std::ranges::any_of(headings, names_time);
  const auto has_name = [&](const Line& row) {
    return row.text.starts_with('"') && row.fields.size() == headings.size() + 1 &&
           (has_time ? parse_integer(row.fields[0]).has_value() : cf::looks_like_date(row.fields[0]));
  };
  if (lines.size() > 1 && lines[0].text.starts_with('"') && std::ranges::all_of(lines.subspan(1), has_name) &&
      std::ranges::any_of(lines[1].fields, cf::looks_like_date))
    headings.insert(headings.begin(), "");
}

/// Such as 20240131.
bool is_compact_date(const std::string& cell) {
  return cell.size() == 8 && Range{18'000'101, 22'000'000}.contains(parse_integer(cell).value_or(0)) &&
         cell.substr(4, 2) <= "12" && cell.substr(6) <= "31";
}

/// The widest line that names a time, or else the first that is as wide as the rows.
Index header_among(std::span<const Line> lines, const std::function<bool(std::string_view)>& names_time) {
  const auto width = commonest<std::size_t>(lines, [](const Line& line) { return line.fields.size(); });
  const auto has_date = [](const Line& line) {
    return std::ranges::any_of(line.fields, cf::looks_like_date);
  };
  const auto merit = [](const Line& line) {
    return std::pair(line.fields.size(), !line.text.starts_with('#'));
  };
  lines = lines.first(std::min(std::ssize(lines), most_title_lines));
  const Line* header = nullptr;
  for (const Line& line : lines) {
    if (2 * line.fields.size() > width && (header == nullptr || merit(line) > merit(*header)) &&
        std::ranges::any_of(line.fields, names_time) && !has_date(line))
      header = &line;
  }
  if (header != nullptr) return header - lines.data();
  const auto first = std::ranges::find_if(
      lines, [&](const Line& line) { return line.fields.size() >= width && !line.text.starts_with('#'); });
  if (first == lines.end() || has_date(*first) ||
      std::ranges::count_if(first->fields, is_compact_date) == 1 ||
      std::ranges::all_of(first->fields, [](const auto& field) { return any_number(field).has_value(); }))
    throw input_error("it has no header. Add a line that names the columns, such as station,time,value.");
  return first - lines.begin();
}

/// Sets a column's look by most of its cells, and returns the decimal mark that they show.
char judge_column(io::Column& column, std::span<const Line> rows, std::size_t position) {
  std::map<Look, Index> looks;
  std::map<char, Index> marks;
  Index counted_up = 0;
  std::optional<Index> last;
  for (const Line& row : rows) {
    if (position >= row.fields.size() || is_gap(row.fields[position])) continue;
    const std::string& cell = row.fields[position];
    const bool is_number = any_number(cell).has_value();
    ++looks[is_number ? Look::numbers : cf::looks_like_date(cell) ? Look::dates : Look::words];
    if (is_number) ++marks[mark_shown_by(cell)];
    const std::optional<Index> before = std::exchange(last, parse_integer(cell));
    if (before && last && *last > *before && *last - 1 == *before) ++counted_up;
  }
  column.counts_rows = counted_up >= 5 && counted_up >= (std::ssize(rows) - 1) * 9 / 10;
  const auto count_of = [](const auto& entry) { return entry.second; };
  column.look = looks.empty() ? Look::blank : std::ranges::max_element(looks, {}, count_of)->first;
  marks.erase(0);
  return marks.empty() ? '\0' : std::ranges::max_element(marks, {}, count_of)->first;
}

/// NOAA's hourly files have cells such as "+0123,1": a number of fixed width, and then its quality.
bool has_quality_codes(std::span<const Line> rows, std::size_t position) {
  std::size_t width = 0;
  return std::ranges::all_of(rows, [&](const Line& row) {
    if (position >= row.fields.size() || row.fields[position].empty()) return true;
    const std::string& cell = row.fields[position];
    if (width == 0) width = cell.size();
    return cell.size() == width && width >= 6 && cell.find_first_of(",.") == width - 2;
  });
}

}  // namespace

bool is_gap(std::string_view cell) {
  return cell.size() <= 4 &&
         is_one_of(lower(cell), {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "\\n"});
}

double csv_number(std::string_view cell, char decimal_mark) {
  const bool has_point = decimal_mark == ',' && cell.find('.') != nowhere;
  if (const auto plain = parse_number(cell); plain && !has_point) return *plain;
  if (is_gap(cell = unquoted(cell))) return NAN;
  if (decimal_mark == code_mark)
    throw input_error(
        "'{:.60}' seems to be a value and a quality code, as in NOAA's hourly files. Save the values alone, "
        "without those such as 9999 that stand for gaps.",
        cell);
  std::string text(cell);
  if (could_be_thousands(cell, ',') && decimal_mark == '.') std::erase(text, ',');
  const auto number = any_number(text);
  if (!number) throw input_error("'{:.60}' is not a number. Correct it, or leave the cell empty.", cell);
  const char shown = mark_shown_by(cell);
  if (could_be_thousands(cell, ',') && decimal_mark == 0)
    throw input_error("the comma in {} could mark decimals or thousands. Write it with a decimal point.",
                      cell);
  if ((has_point && shown != ',') || (shown == ',' && decimal_mark == '.'))
    throw input_error("other numbers have a decimal {}, so {} is in doubt. Use one decimal mark throughout.",
                      decimal_mark == ',' ? "comma" : "point", cell);
  return *number;
}

bool CsvLayout::passes_over(std::span<const std::string_view> cells) const {
  const auto first = std::ranges::find_if(cells, [](std::string_view cell) { return !cell.empty(); });
  if (first == cells.end()) return true;
  const auto is_empty = [](std::string_view cell) { return cell.empty(); };
  // "#1" may be a station.
  if (first->starts_with("# ") || ((first->starts_with('#') || first->starts_with("```")) &&
                                   std::all_of(first + 1, cells.end(), is_empty)))
    return true;
  const std::size_t last = columns.size() - 1;
  if (cells[last] == columns[last].name && cells[0].ends_with(columns[0].name)) return true;
  // So may "Mean", and then its row has a time.
  const std::size_t position = first - cells.begin();
  if (position > last) return false;
  if (columns[position].look != Look::words) return is_summary(*first);
  for (std::size_t c = 0; c <= last; ++c) {
    if (columns[c].has_dates()) return cells[c].empty() && is_summary(*first);
  }
  return std::any_of(first, cells.begin() + std::ssize(columns), is_empty) && is_summary(*first);
}

CsvLayout find_csv_layout(std::string_view head, const std::function<bool(std::string_view)>& names_time) {
  if (head.find('\0') != nowhere) throw input_error("this is not UTF-8 text. Save it as CSV in UTF-8.");
  std::vector<Line> lines = lines_of(head);
  if (lines.empty()) throw input_error("the file is empty. Save the table again.");
  CsvLayout layout{.separator = separator_among(lines)};
  layout.has_quoted_line_ends = split_lines(lines, layout.separator);

  head_row_names(lines, names_time);
  const Index header = header_among(lines, names_time);
  Fields headings = lines[header].fields;
  if (headings.size() > 1 && headings.back().starts_with("# ")) headings.pop_back();  // A remark of eofkit's.
  if (headings.size() < 2)
    throw input_error("it has only one column. A table needs one of times and one of values.");
  const auto is_datum = [](const std::string& cell) { return any_number(cell) || cf::looks_like_date(cell); };
  Index first = header + 1;
  while (first < std::min(std::ssize(lines), header + 1 + most_unit_lines) &&
         std::ranges::none_of(lines[first].fields, is_datum))
    ++first;
  layout.start = lines[first - 1].text.data() + lines[first - 1].text.size() - head.data();

  const std::span<const Line> rows = std::span(lines).subspan(first);
  for (const std::string& heading : headings) {
    io::Column& column = layout.columns.emplace_back();
    column.name = trim(std::string_view(heading).substr(heading.starts_with("# ") ? 2 : 0));
    layout.decimal_marks.push_back(judge_column(column, rows, layout.columns.size() - 1));
  }
  // A column that shows no mark takes the others', if they agree.
  const bool has_commas = std::ranges::count(layout.decimal_marks, ',') > 0;
  const bool has_points = std::ranges::count(layout.decimal_marks, '.') > 0;
  if (has_commas != has_points) std::ranges::fill(layout.decimal_marks, has_commas ? ',' : '.');

  for (std::size_t c = 0; c < headings.size() && layout.separator == ',' && has_points; ++c) {
    if (layout.decimal_marks[c] == ',' && has_quality_codes(rows, c)) layout.decimal_marks[c] = code_mark;
  }

  // Those who separate by semicolons mostly write a thousand as 1.000.
  const bool shows_mark = std::ranges::any_of(layout.decimal_marks, std::identity());
  for (const Line& row : layout.separator == ';' && !shows_mark ? rows : std::span<const Line>()) {
    const auto doubtful =
        std::ranges::find_if(row.fields, [](const auto& cell) { return could_be_thousands(cell, '.'); });
    if (doubtful != row.fields.end())
      throw input_error(
          "the point in {} could mark decimals or thousands. Save the table without marks for thousands, or "
          "with commas between its fields.",
          *doubtful);
  }

  const Index trailing = commonest<Index>(lines, [&](const Line& line) {
    const Index ending =
        std::ssize(line.text) - 1 - static_cast<Index>(line.text.find_last_not_of(layout.separator));
    return std::ssize(line.fields) + ending;
  });
  layout.width = std::max(std::ssize(headings), trailing);
  return layout;
}

}  // namespace eofkit::dataset
