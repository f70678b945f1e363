#include "analysis/regression/series_record.hpp"

#include <set>

#include "io/bytes/byte_source.hpp"
#include "io/memory_file.hpp"
#include "spec/regress_options.hpp"
#include "spec/shared_options.hpp"

namespace eofkit::analysis {
namespace {

/// Undoes `shell_quoted`, for each word of a line.
std::vector<std::string> words_of(std::string_view line) {
  std::vector<std::string> words(1);
  bool is_quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '\'') {
      is_quoted = !is_quoted;
    } else if (line[i] == ' ' && !is_quoted) {
      words.emplace_back();
    } else {
      words.back() += line[i] == '\\' && !is_quoted && i + 1 < line.size() ? line[++i] : line[i];
    }
  }
  return words;
}

}  // namespace

SeriesRecord SeriesRecord::from(const std::function<std::string(const std::string&)>& text_of) {
  SeriesRecord record{text_of("command")};
  if (!record.command.starts_with("eofkit ")) return {};
  record.modes_command = text_of("modes_command");
  record.inputs = text_of("inputs");
  record.variables = join({text_of("variable"), text_of("variable_left"), text_of("variable_right")}, "\n");
  // The series of a regression are not from its field.
  if (record.command.starts_with("eofkit regress ")) record.variables = "-";
  return record;
}

SeriesRecord SeriesRecord::from_csv(const std::string& path) {
  const std::string head = io::open_bytes(path)->text_at(0, mebibyte);
  const std::size_t mark = head.find("# eofkit eof ");
  if (mark == std::string::npos || mark == 0) return {};
  const std::string rest = head.substr(mark + 2, head.find_first_of("\r\n", mark) - mark - 2);
  return {rest.substr(0, head[mark - 1] == '"' ? rest.rfind('"') : rest.find_first_of(",;\t"))};
}

Preparation SeriesRecord::steps() const {
  Preparation steps;
  const std::vector<std::string> words = words_of(modes_command + " " + command);
  for (const Option<Preparation>& option : spec::preparation_options().options) {
    if (!spec::is_step_in_time(option.name) && option.name != "filter-width") continue;
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (words[i] != "--" + option.name) continue;
      option.set(steps, option.value_name.empty() ? "true" : i + 1 < words.size() ? words[i + 1] : "");
    }
  }
  return steps;
}

bool SeriesRecord::is_made_from(const dataset::Field& field) const {
  const std::vector<std::string> names = split(variables, "\n");
  if (!names.empty() && std::ranges::count(names, field.variable.name) == 0) return false;
  // The files may have moved since, so their folders do not count.
  std::set<std::string> files;
  for (const std::string& path : inputs.empty() ? words_of(command) : split(inputs, "\n"))
    files.insert(base_name(path));
  std::vector<std::string> own = field.input.paths;
  for (const dataset::SourceFile& file : field.files) append(own, io::Mount::origin_of(file.path).parts);
  return std::ranges::any_of(own, [&](const std::string& path) {
    return !base_name(path).empty() && files.contains(base_name(path));
  });
}

}  // namespace eofkit::analysis
