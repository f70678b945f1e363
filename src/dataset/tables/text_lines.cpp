#include "dataset/tables/text_lines.hpp"

#include "core/text.hpp"
#include "io/bytes/byte_source.hpp"

namespace eofkit::dataset {
namespace {

enum class Quotes { proper, unclosed, stray };

/// Appends the trimmed fields of RFC 4180, up to the first whose quotes are not proper.
Quotes split_quoted(std::string_view line, char separator, Fields& fields) {
  for (;;) {
    while (!line.starts_with(separator) && (line.starts_with(' ') || line.starts_with('\t')))
      line.remove_prefix(1);
    std::string quoted;  // With its closing quote. Of a doubled quote, the second opens the next piece.
    while (line.starts_with('"')) {
      const std::size_t close = line.find('"', 1);
      if (close == std::string_view::npos) return Quotes::unclosed;
      quoted += line.substr(1, close);
      line.remove_prefix(close + 1);
    }
    const std::string_view bare = line.substr(0, line.find(separator));
    if (quoted.empty() ? bare.find('"') != std::string_view::npos : !trim(bare).empty()) return Quotes::stray;
    fields.emplace_back(trim(quoted.empty() ? bare : std::string_view(quoted).substr(0, quoted.size() - 1)));
    if (bare.size() == line.size()) return Quotes::proper;
    line.remove_prefix(bare.size() + 1);
  }
}

}  // namespace

void for_each_line(const std::string& path, const std::function<void(std::string_view)>& visit) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  const auto file = about(path, [&] { return io::open_bytes(path); });
  const Index size = about(path, [&] { return file->size(); });
  Index number = 1;
  std::string line;
  const auto end_line = [&] {
    if (line.starts_with(byte_order_mark)) line.erase(0, byte_order_mark.size());
    if (!trim(line).empty()) visit(line);
    line.clear();
    ++number;
  };
  try {
    std::string block;
    char previous = 0;
    for (Index offset = 0; offset < size; offset += std::ssize(block)) {
      block.resize(std::min(mebibyte, size - offset));
      file->fill(offset, std::as_writable_bytes(std::span(block)));
      for (auto at = block.begin(); at != block.end(); previous = *at++) {
        const auto end =
            std::find_if(at, block.end() - 1, [](char c) { return c == '\n' || c == '\r' || c == '\0'; });
        if (end != at) previous = line.append(at, end).back();
        at = end;
        if (*at == '\0') throw input_error("this is not UTF-8 text. Save it as plain text or CSV in UTF-8.");
        if (std::ssize(line) > mebibyte)
          throw input_error("the line is over 1 MiB long. Is this the right file?");
        if (*at == '\r' || (*at == '\n' && previous != '\r')) end_line();
        if (*at != '\r' && *at != '\n') line += *at;
      }
    }
    end_line();
  } catch (const Error& error) {
    throw Error(error.kind(), fmt::format("{}, line {}: {}", path, number, error.draft()));
  }
}

std::string_view unquoted(std::string_view text) {
  text = trim(text);
  const bool quoted =
      text.size() >= 2 && text.front() == text.back() && (text.front() == '"' || text.front() == '\'');
  return quoted ? trim(text.substr(1, text.size() - 2)) : text;
}

char separator_of(std::string_view line) {
  if (line.find(",\t") != std::string_view::npos) return ',';
  for (const char candidate : {';', '\t', ','}) {
    bool quoted = false;
    for (const char c : trim(line)) {
      quoted = quoted != (c == '"');
      if (c == candidate && !quoted) return candidate;
    }
  }
  return ' ';
}

bool split_fields(std::string_view line, char separator, Fields& fields) {
  fields.clear();
  const Quotes quotes = split_quoted(line, separator, fields);
  if (quotes == Quotes::stray) {
    fields.clear();
    for (std::size_t begin = 0, end = 0; begin <= line.size(); begin = end + 1) {
      end = std::min(line.find(separator, begin), line.size());
      fields.emplace_back(line.substr(begin, end - begin));
    }
  }
  for (std::string& field : fields) {
    if (quotes == Quotes::stray || field.starts_with('\'')) field = std::string(unquoted(field));
  }
  if (separator == ' ') std::erase(fields, "");
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
  return quotes != Quotes::unclosed;
}

}  // namespace eofkit::dataset
