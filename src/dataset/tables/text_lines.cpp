#include "dataset/tables/text_lines.hpp"

#include "core/text.hpp"
#include "io/bytes/posix_file.hpp"

namespace eofkit::dataset {
namespace {

constexpr Index longest_line = mebibyte;
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

}  // namespace

void for_each_line(const std::string& path, const std::function<void(std::string_view, Index)>& visit,
                   bool with_comments) {
  const io::PosixFile file = about(path, [&] { return io::PosixFile(path); });
  Index number = 1;
  std::string line;
  const auto end_line = [&] {
    const std::string_view text =
        trim(std::string_view(line).substr(line.starts_with(byte_order_mark) ? 3 : 0));
    if (!text.empty() && (with_comments || !text.starts_with('#'))) visit(text, number);
    line.clear();
    ++number;
  };
  try {
    std::string block;
    char previous = 0;
    for (Index offset = 0; offset < file.size(); offset += std::ssize(block)) {
      block.resize(std::min(mebibyte, file.size() - offset));
      file.read(offset, std::as_writable_bytes(std::span(block)));
      for (const char c : block) {
        if (c == '\0') throw input_error("this is not UTF-8 text. Save it as plain text or CSV in UTF-8.");
        if (std::ssize(line) > longest_line)
          throw input_error("the line is over 1 MiB long. Is this the right file?");
        if (c == '\r' || (c == '\n' && previous != '\r')) end_line();
        if (c != '\r' && c != '\n') line += c;
        previous = c;
      }
    }
    end_line();
  } catch (const Error& error) {
    throw Error(error.kind(), fmt::format("{}, line {}: {}", path, number, error.draft()));
  }
}

std::string_view unquoted(std::string_view text) {
  const bool quoted =
      text.size() >= 2 && text.front() == text.back() && (text.front() == '"' || text.front() == '\'');
  return quoted ? trim(text.substr(1, text.size() - 2)) : text;
}

char delimiter_of(std::string_view line) {
  if (line.find(",\t") != std::string_view::npos) return ',';
  for (const char candidate : {';', '\t', ','}) {
    bool quoted = false;
    for (const char c : line) {
      quoted = quoted != (c == '"');
      if (c == candidate && !quoted) return candidate;
    }
  }
  return ' ';
}

void split_fields(std::string_view line, char delimiter, Fields& fields) {
  fields.clear();
  bool quoted = false;
  std::size_t begin = 0;
  for (std::size_t at = 0; at <= line.size(); ++at) {
    if (at < line.size() && line[at] == '"') quoted = !quoted;
    if (at < line.size() && (quoted || line[at] != delimiter)) continue;
    const std::string_view field = unquoted(trim(line.substr(begin, at - begin)));
    if (!field.empty() || delimiter != ' ') fields.push_back(field);
    begin = at + 1;
  }
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
}

bool is_summary(std::string_view label) {
  return is_one_of(lower(trim(label.substr(0, label.find_first_of(":(")))),
                   {"total", "totals", "grand total", "subtotal", "sum", "mean", "average"});
}

std::optional<double> number_in(std::string_view field) {
  constexpr std::string_view minus_sign = "\u2212";
  if (const auto plain = parse_number(field)) return plain;
  std::string text(field);
  if (text.starts_with(minus_sign)) text.replace(0, minus_sign.size(), "-");
  std::ranges::replace(text, ',', '.');
  return parse_number(text);
}

}  // namespace eofkit::dataset
