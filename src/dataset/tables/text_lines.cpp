#include "dataset/tables/text_lines.hpp"

#include <csv.h>

#include "core/text.hpp"
#include "io/bytes/byte_source.hpp"

namespace eofkit::dataset {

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
  const auto add = [](void* bytes, std::size_t size, void* all) {
    static_cast<Fields*>(all)->emplace_back(trim({static_cast<const char*>(bytes), size}));
  };
  bool is_closed = false;
  const auto parse = [&](unsigned char quote) {
    fields.clear();
    csv_parser parser{};
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
    csv_set_delim(&parser, static_cast<unsigned char>(separator));
    csv_set_quote(&parser, quote);
    const bool is_parsed = csv_parse(&parser, line.data(), line.size(), add, nullptr, &fields) == line.size();
    is_closed = csv_fini(&parser, add, nullptr, &fields) == 0;
    csv_free(&parser);
    return is_parsed;
  };
  const bool is_csv = parse('"');
  if (!is_csv) parse('\0');  // No line holds that.
  for (std::string& field : fields) {
    if (!is_csv || field.starts_with('\'')) field = unquoted(field);
  }
  if (separator == ' ') std::erase(fields, "");
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
  return is_closed;
}

}  // namespace eofkit::dataset
