#include "dataset/tables/table.hpp"

#include <cmath>

#include "core/text.hpp"
#include "dataset/tables/text_lines.hpp"

namespace eofkit::dataset {
namespace {

using Kind = TableColumn::Kind;

constexpr std::size_t absent = std::string_view::npos;
constexpr int most_lines_in_record = 64;

/// Where a table has its columns.
struct Layout {
  std::vector<std::size_t> positions;  ///< For each column that is looked for.
  std::size_t width = 0;
  char separator = 0;  ///< Of the header; 0 if there is none.
  std::vector<std::string> unused;
  std::string fault;  ///< Why the header will not do. It is raised only if records follow.

  /// Empty fields before a line that is too long are an indent.
  [[nodiscard]] std::size_t indent(const Fields& fields) const {
    std::size_t count = 0;
    while (count + width < fields.size() && fields[count].empty()) ++count;
    return count;
  }
  [[nodiscard]] std::string_view text(const Fields& fields, std::size_t column) const {
    return positions[column] < fields.size() ? std::string_view(fields[indent(fields) + positions[column]])
                                             : "";
  }
};

/// "Grad" and "grados" are degrees.
bool says_radians(std::string_view heading) {
  const std::string text = lower(heading);
  return text.find("rad") != absent && text.find("grad") == absent;
}

/// Without the marks for thousands that can be nothing else: blanks, and those before another decimal mark.
std::string ungrouped(std::string text) {
  const std::size_t decimal = text.find_last_of(",.");
  const std::string_view other = decimal != absent && text[decimal] == ',' ? "." : ",";
  for (const std::string_view mark :
       std::initializer_list<std::string_view>{other, " ", "\u00A0", "\u202F"}) {
    for (std::size_t at = text.find(mark); at < decimal; at = text.find(mark, at + 1)) {
      const std::size_t group = at + mark.size();
      if (std::min(text.find_first_not_of("0123456789", group), text.size()) == group + 3)
        text.erase(at, mark.size());
    }
  }
  return text;
}

/// Takes a table's lines one by one. Until the first record, each may be a title or the header.
class TableReader {
 public:
  explicit TableReader(std::span<const TableColumn> columns)
      : columns_(columns),
        name_(std::ranges::find(columns, Kind::name, &TableColumn::kind) - columns.begin()),
        cells_(columns.size()) {}

  /// Empty unless the line completes a record.
  std::span<const TableCell> read(std::string_view line);
  [[nodiscard]] bool is_within_quotes() const { return open_lines_ > 0; }
  [[nodiscard]] const std::vector<std::string>& unused() const { return layout_.unused; }

 private:
  [[nodiscard]] bool has_names() const { return name_ < columns_.size(); }
  /// Whether the line has numbers in all the columns that are needed.
  [[nodiscard]] bool fits(const Layout& layout) const;
  /// It has a separator only if the line names all of those.
  [[nodiscard]] Layout as_header() const;
  [[nodiscard]] Layout without_header() const;
  /// Under the header, a line of units or dashes.
  [[nodiscard]] bool is_subheading() const;
  bool starts_records(std::string_view line);
  void parse_cells();
  void check_marks(const TableCell& cell);

  std::span<const TableColumn> columns_;
  std::size_t name_;
  Fields fields_;
  std::string open_record_;  ///< The lines so far of one that breaks within quotes.
  int open_lines_ = 0;
  Layout layout_;
  Layout commented_;  ///< A header in a comment, as NumPy writes it.
  char separator_ = ',';
  bool has_started_ = false;
  std::vector<TableCell> cells_;
  bool has_decimal_commas_ = false;
  std::string doubtful_point_;  ///< A number that is a thousand times as large if the table has those.
};

std::span<const TableCell> TableReader::read(std::string_view line) {
  const std::string_view text = trim(line);
  if (is_within_quotes()) {
    line = open_record_.append(" ").append(text);
  } else if (text.starts_with(has_names() ? "# " : "#")) {  // "#1" may be a station.
    if (has_started_) return {};
    split_fields(trim(text.substr(1)), separator_ = separator_of(trim(text.substr(1))), fields_);
    if (Layout header = as_header(); header.separator != 0) commented_ = std::move(header);
    return {};
  }
  if (!has_started_) separator_ = separator_of(line);
  if (!split_fields(line, separator_, fields_)) {
    if (open_lines_ == 0) open_record_ = line;
    if (++open_lines_ < most_lines_in_record) return {};
    throw input_error("a quote that opens {} lines earlier is not closed. Close or remove it.",
                      open_lines_ - 1);
  }
  open_lines_ = 0;
  if (fields_.empty() || (fields_.size() == 1 && text.starts_with('#'))) return {};
  if (!has_started_ && (!starts_records(line) || fields_.empty())) return {};
  if (!layout_.fault.empty()) throw input_error("{}", layout_.fault);
  has_started_ = true;

  const std::string_view name = has_names() ? layout_.text(fields_, name_) : "";
  const std::string& first =
      *std::ranges::find_if(fields_, [](const std::string& field) { return !field.empty(); });
  if (is_summary(name) || (is_summary(first) && (name.empty() || !fits(layout_)))) return {};
  parse_cells();
  return cells_;
}

bool TableReader::fits(const Layout& layout) const {
  for (std::size_t c = 0; c < columns_.size(); ++c) {
    if (columns_[c].is_needed && !number_in(layout.text(fields_, c), columns_[c].kind)) return false;
  }
  return true;
}

Layout TableReader::as_header() const {
  Layout layout{std::vector(columns_.size(), absent), fields_.size(), separator_};
  std::vector<std::string> headings;  // Each is cleared once it is taken.
  for (const std::string_view field : fields_) headings.push_back(plain_heading(field));
  const TableColumn* lacking = nullptr;
  bool names_an_index = false;
  for (std::size_t c = 0; c < columns_.size(); ++c) {
    const TableColumn& column = columns_[c];
    std::size_t& position = layout.positions[c];
    // Of several names or places the best is taken, but "level" beside "depth" leaves a doubt.
    const bool must_be_alone = column.kind == Kind::index || column.kind == Kind::quantity;
    for (const std::string& spelling : split(column.spellings, ",")) {
      const auto found = std::ranges::find(headings, spelling);
      if (found == headings.end() || (position != absent && !must_be_alone)) continue;
      if (position != absent || std::ranges::count(headings, spelling) > 1)
        layout.fault = fmt::format("the header names '{}' twice. Remove one of the columns.", spelling);
      position = found - headings.begin();
      found->clear();
      names_an_index |= column.kind == Kind::index;
      if (!must_be_alone && column.kind != Kind::name && says_radians(fields_[position]))
        layout.fault = fmt::format("{}s must be in degrees. Convert them.", column.noun);
    }
    if (column.kind == Kind::index && position == absent && !fields_.empty() && fields_[0].empty())
      position = 0;
    if (column.is_needed && position == absent && lacking == nullptr) lacking = &column;
  }
  for (std::size_t i = 0; i < headings.size(); ++i) {
    if (headings[i].empty()) continue;
    if (has_names() && layout.positions[name_] == absent) layout.positions[name_] = i;
    layout.unused.emplace_back(fields_[i]);
  }
  if (lacking == nullptr) return layout;

  // A title may have the word "row" in it too, but not beside another column's name. A name before x and y
  // would be taken for one before latitude and longitude.
  const auto x = std::ranges::find(headings, "x");
  const auto y = std::ranges::find(headings, "y");
  const bool names_several = std::ranges::count(layout.positions, absent) + 1 < std::ssize(columns_);
  if (!(has_names() ? x < y && y != headings.end()
                    : names_an_index && (names_several || std::min(x, y) != headings.end())))
    return {};
  return {.fault = fmt::format("the header has no column named {}. Add one, or rename the {}s.",
                               split(lacking->spellings, ",")[0], lacking->noun)};
}

Layout TableReader::without_header() const {
  const auto needed = static_cast<std::size_t>(std::ranges::count(columns_, true, &TableColumn::is_needed));
  Layout layout{std::vector(columns_.size(), absent),
                has_names() ? std::max(needed, fields_.size()) : needed};
  std::size_t position = layout.width - needed;
  if (position > 0) {
    layout.positions[name_] = position - 1;
    if (number_in(fields_[position - 1], Kind::quantity) ||
        std::ranges::count(fields_, "") + 1 < static_cast<Index>(position))
      layout.fault = "it is not clear which columns hold the place. Add a header such as name,lat,lon.";
  }
  for (std::size_t c = 0; c < columns_.size(); ++c) {
    if (columns_[c].is_needed) layout.positions[c] = position++;
  }
  return layout;
}

bool TableReader::is_subheading() const {
  for (std::size_t c = 0; c < columns_.size(); ++c) {
    const std::string_view text = layout_.text(fields_, c);
    // A record that is passed over by mistake is missed later if it has an index, and otherwise never.
    if (columns_[c].kind == Kind::index) return !number_in(text, Kind::index);
    if (c == name_ ? text.find_first_not_of("-=[]() ") != absent : text.find_first_of("0123456789") != absent)
      return false;
  }
  return true;
}

bool TableReader::starts_records(std::string_view line) {
  if (Layout header = as_header();
      header.separator != 0 || (!header.fault.empty() && layout_.separator == 0)) {
    layout_ = std::move(header);
    return false;
  }
  if (layout_.separator != 0) {
    // A name may hold what looks like a better separator than the header's.
    if (!fits(layout_)) split_fields(line, separator_ = layout_.separator, fields_);
    return !is_subheading();
  }
  if (commented_.separator != 0 && fits(commented_) &&
      (commented_.width == fields_.size() || (commented_.separator == separator_ && separator_ != ' '))) {
    layout_ = commented_;
    return true;
  }
  Layout plain = without_header();
  if (!fits(plain) && (has_names() || fields_[0] != "0")) return false;
  if (layout_.fault.empty()) layout_ = std::move(plain);
  return true;
}

void TableReader::parse_cells() {
  if (const std::size_t count = fields_.size() - layout_.indent(fields_); count > layout_.width) {
    if (layout_.separator == 0)
      throw input_error("there are {} columns and no header that names them. Add one.", count);
    throw input_error("it has {} columns and not {}. Put a text that holds '{}' in quotes.", count,
                      layout_.width, separator_);
  }
  for (std::size_t c = 0; c < columns_.size(); ++c) {
    if (layout_.positions[c] == absent) continue;
    const std::string_view text = layout_.text(fields_, c);
    cells_[c] = {&columns_[c], text, c == name_ ? std::nullopt : number_in(text, columns_[c].kind)};
    if (cells_[c].value) check_marks(cells_[c]);
  }
}

void TableReader::check_marks(const TableCell& cell) {
  const std::size_t comma = cell.text.find(',');
  const bool is_quantity = cell.column->kind == Kind::quantity;
  if (is_quantity && could_be_thousands(cell.text, ','))
    throw input_error(
        "the comma in the {} {} could mark decimals or thousands. Write it with a decimal point.",
        cell.column->noun, cell.text);
  if (is_quantity && could_be_thousands(cell.text, '.')) doubtful_point_ = cell.text;
  has_decimal_commas_ = has_decimal_commas_ || (comma != absent && cell.text.find('.', comma) == absent);
  if (has_decimal_commas_ && !doubtful_point_.empty())
    throw input_error(
        "the table has decimal commas, so the point in {} could mark thousands. Use one decimal mark, and "
        "none for thousands.",
        doubtful_point_);
}

}  // namespace

std::string plain_heading(std::string_view heading) {
  heading.remove_prefix(heading.starts_with('#') ? 1 : 0);
  return lower(trim(heading.substr(0, heading.find_first_of("(["))));
}

bool is_summary(std::string_view label) {
  return label >= "A" &&  // Numbers sort before that, and are spared the rest.
         is_one_of(lower(trim(label.substr(0, label.find_first_of(":(")))),
                   {"total", "totals", "grand total", "subtotal", "sum", "mean", "average"});
}

bool could_be_thousands(std::string_view text, char mark) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  const std::size_t at = text.find(mark);
  return at >= 1 && at <= 3 && text.size() == at + 4 && text[0] != '0' &&
         text.find_first_not_of("0123456789", at + 1) == absent;
}

double TableCell::number() const {
  if (value) return *value;
  if (text.empty()) throw input_error("the {} is missing. Each line needs one.", column->noun);
  throw input_error("the {} '{}' is not a number.", column->noun, text);
}

std::optional<double> number_in(std::string_view text, Kind kind) {
  constexpr std::string_view minus_sign = "\u2212";
  constexpr std::string_view degree_sign = "\u00B0";
  if (const auto plain = parse_number(text); plain && std::isfinite(*plain)) return plain;
  const std::string_view letters = kind == Kind::latitude ? "ns" : kind == Kind::longitude ? "ew" : "";
  std::string plain = kind == Kind::quantity ? ungrouped(std::string(text)) : std::string(text);
  if (plain.starts_with(minus_sign)) plain.replace(0, minus_sign.size(), "-");
  if (const std::size_t at = plain.find(degree_sign);
      at != absent && !letters.empty() && plain.find_first_of("0123456789", at) == absent)
    plain.erase(at, degree_sign.size());
  std::ranges::replace(plain, ',', '.');
  return parse_signed(plain, letters);
}

std::vector<std::string> read_table(const std::string& path, std::span<const TableColumn> columns,
                                    const std::function<void(std::span<const TableCell>)>& visit) {
  TableReader reader(columns);
  for_each_line(path, [&](std::string_view line) {
    if (const std::span<const TableCell> cells = reader.read(line); !cells.empty()) visit(cells);
  });
  if (reader.is_within_quotes())
    throw input_error("{}: its last quote is not closed. Close or remove it.", path);
  return reader.unused();
}

}  // namespace eofkit::dataset
