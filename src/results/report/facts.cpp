#include "results/report/facts.hpp"

#include "core/text.hpp"
#include "dataset/views/values.hpp"
#include "results/modes/saved_modes.hpp"

namespace eofkit::html {
namespace {

constexpr std::size_t most_list_bytes = 24'000;
constexpr std::size_t most_line_bytes = 1000;
constexpr std::size_t most_settings = 40;

std::vector<std::string> abridged(std::vector<std::string> lines) {
  std::size_t bytes = 0;
  for (std::string& line : lines) line = clipped(line, most_line_bytes);
  for (std::size_t kept = 0; kept + 2 < lines.size(); ++kept) {
    bytes += lines[kept].size();
    if (bytes <= most_list_bytes) continue;
    lines[kept] = fmt::format("… and {} more, which the result file lists …", lines.size() - kept - 1);
    lines.erase(lines.begin() + Index(kept) + 1, lines.end() - 1);
  }
  return lines;
}

/// The middle of a long command is its inputs, and the options are at its end.
std::string abridged_command(const std::string& command) {
  if (command.size() <= most_list_bytes) return command;
  return clipped(command, most_list_bytes / 2) + command.substr(command.size() - most_list_bytes / 2);
}

bool is_format_version(std::string_view name) {
  return name.starts_with("eofkit_") && name.ends_with("_version") && name != "eofkit_version";
}

std::string attribute_text(const Attribute& attribute) {
  std::vector<std::string> pieces = split(attribute.text, "\n");
  for (const double number : attribute.numbers) pieces.push_back(fmt::format("{:g}", number));
  return clipped(join(pieces), most_line_bytes);
}

}  // namespace

std::vector<double> Tables::read(const std::string& name, const Shape& shape, Index rows) const {
  const Variable* variable = view_.schema().find(name);
  if (variable == nullptr || variable->shape != shape) throw results::incomplete(name);
  return view_.values(*variable, shape.empty() ? Box() : with(whole(without(shape, 0)), 0, Range{0, rows}));
}

double Tables::setting(const std::string& name) const {
  const std::vector<double> numbers = attributes().numbers(name);
  if (numbers.size() != 1) throw results::incomplete("the attribute " + name);
  return numbers[0];
}

std::string Tables::text(const std::string& name, const std::string& attribute) const {
  return clipped(view_[name].attributes.text(attribute), 60);
}

Json Tables::number(const std::string& name, const std::string& attribute) const {
  const std::vector<double> numbers = view_[name].attributes.numbers(attribute);
  return numbers.empty() ? Json() : Json(numbers[0]);
}

std::vector<double> Tables::column(const std::string& name) const { return read(name, {modes_}, listed_); }

Json Tables::columns(std::initializer_list<const char*> names) const {
  Json all;
  for (const char* name : names) all[name] = column(name);
  return all;
}

std::vector<double> Tables::rows(const std::string& name, Index width) const {
  return read(name, {modes_, width}, listed_);
}

std::vector<std::string> Tables::labels(const std::string& name) const {
  const Variable* variable = view_.schema().find(name);
  if (variable == nullptr || variable->type != ValueType::character || variable->rank() != 2 ||
      variable->shape[0] != modes_)
    throw results::incomplete(name);
  std::vector<std::string> texts = dataset::read_strings(*view_.open(name), *variable);
  texts.resize(listed_);
  for (std::string& label : texts) label = clipped(label);
  return texts;
}

std::vector<double> Tables::for_each_map(const std::string& name) const {
  const std::vector<double> all =
      read(name, frames_.has_axis() ? Shape{modes_, frames_.total()} : Shape{modes_}, drawn_);
  std::vector<double> shown;
  for (Index mode = 0; mode < drawn_; ++mode) {
    for (const Index frame : frames_.shown()) shown.push_back(all[mode * frames_.total() + frame]);
  }
  return shown;
}

Json describe_run(const Attributes& attributes) {
  Json settings = Json::array();
  for (const Attribute& attribute : attributes) {
    if (settings.size() < most_settings && !attribute.name.starts_with('_') &&
        !is_one_of(attribute.name, {"title", "command", "history", "inputs", "notices", "Conventions"}) &&
        !is_format_version(attribute.name))
      settings.push_back(Json::array({clipped(attribute.name, 40), attribute_text(attribute)}));
  }
  return {{"title", clipped(attributes.text("title"), 300)},
          {"command", abridged_command(attributes.text("command"))},
          {"inputs", abridged(split(attributes.text("inputs"), "\n"))},
          {"notices", abridged(split(attributes.text("notices"), "\n"))},
          {"settings", std::move(settings)}};
}

}  // namespace eofkit::html
