#include "results/report/facts.hpp"

#include "core/text.hpp"
#include "dataset/views/values.hpp"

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
    lines[kept] = fmt::format("… and {} more, which the modes file lists …", lines.size() - kept - 1);
    lines.erase(lines.begin() + Index(kept) + 1, lines.end() - 1);
  }
  return lines;
}

/// The middle of a long command is its inputs, and the options are at its end.
std::string abridged_command(const std::string& command) {
  if (command.size() <= most_list_bytes) return command;
  return clipped(command, most_list_bytes / 2) + command.substr(command.size() - most_list_bytes / 2);
}

std::string attribute_text(const Attribute& attribute) {
  std::vector<std::string> pieces = split(attribute.text, "\n");
  for (const double number : attribute.numbers) pieces.push_back(fmt::format("{:g}", number));
  return clipped(join(pieces), most_line_bytes);
}

/// The first entries of a variable that has one for each mode, or with 0 `modes` a scalar.
std::vector<double> leading(const results::SavedModes& saved, const dataset::View& view,
                            const std::string& name, Index modes) {
  const Variable* variable = saved.schema().find(name);
  if (variable == nullptr || variable->shape != (modes == 0 ? Shape() : Shape{saved.modes()}))
    throw results::incomplete(name);
  return dataset::read_values(*view.open(name), *variable, modes == 0 ? Box() : whole({modes}));
}

}  // namespace

Json describe_comparison(const results::SavedModes& saved, Index modes) {
  const dataset::View view(saved.path());
  Json comparison;
  for (const char* name : {"pattern_correlation", "variance_fraction", "saved_variance_fraction"})
    comparison[name] = leading(saved, view, name, modes);
  const std::vector<std::string> names = split(saved.schema().attributes.text("variable"), "\n");
  if (names.size() != saved.variables().size()) throw results::incomplete("the attribute variable");
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::string& suffix = saved.variables()[i].suffix;
    comparison["variables"].push_back(
        {{"name", clipped(base_name(names[i]))},
         {"correlations", leading(saved, view, "pattern_correlation" + suffix, modes)}});
  }
  return comparison;
}

Json describe_spectrum(const results::SavedModes& saved, Index modes) {
  const dataset::View view(saved.path());
  std::vector<std::string> names = {"eigenvalue",        "variance_fraction", "eigenvalue_error",
                                    "effective_samples", "separated",         "residual"};
  if (saved.schema().find("unrotated_eigenvalue") != nullptr) names.emplace_back("unrotated_eigenvalue");
  Json spectrum = {{"total_variance", leading(saved, view, "total_variance", 0)[0]}};
  for (const std::string& name : names) spectrum[name] = leading(saved, view, name, modes);
  spectrum["units"] = clipped(view["eigenvalue"].attributes.text("units"), 60);
  return spectrum;
}

Json describe_run(const results::SavedModes& saved) {
  const Attributes& attributes = saved.schema().attributes;
  Json settings = Json::array();
  for (const Attribute& attribute : attributes) {
    if (settings.size() < most_settings && !attribute.name.starts_with('_') &&
        !is_one_of(attribute.name, {"title", "command", "history", "inputs", "notices", "Conventions",
                                    "eofkit_format_version", "eofkit_projection_version"}))
      settings.push_back(Json::array({clipped(attribute.name, 40), attribute_text(attribute)}));
  }
  return {{"title", clipped(attributes.text("title"), 300)},
          {"command", abridged_command(attributes.text("command"))},
          {"inputs", abridged(split(attributes.text("inputs"), "\n"))},
          {"notices", abridged(split(attributes.text("notices"), "\n"))},
          {"settings", std::move(settings)}};
}

}  // namespace eofkit::html
