#include "results/report/page.hpp"

#include "results/report/assets.hpp"
#include "results/report/facts.hpp"
#include "results/report/layout.hpp"
#include "results/report/maps.hpp"
#include "results/report/series.hpp"

namespace eofkit::html {
namespace {

// In base 64 the maps take 7.6 MB. The series take 0.9 MB at most, and the page's own files 0.3 MB.
constexpr Index map_bytes = 5'700'000;
constexpr Index most_maps = 5000;
constexpr Index most_layers = 500;
constexpr Index most_variables = 12;

/// A projection has both patterns and their difference.
Index sets_of_maps(const results::SavedModes& saved) { return saved.is_projection() ? 3 : 1; }

/// Ten, or five where that leaves more detail for large stacks of maps.
Index default_modes(std::span<const results::SavedVariable> variables, Index sets) {
  Index points = 0;
  bool has_layers = false;
  for (const results::SavedVariable& variable : variables) {
    points += variable.patterns->selected_points;
    has_layers = has_layers || plane_of(*variable.patterns).places < variable.patterns->selected_points;
  }
  return has_layers && 10 * sets * points > map_bytes ? 5 : 10;
}

Json describe_modes(const results::SavedModes& saved, const dataset::Field& series, Index wanted,
                    PageSummary& summary, const Journal& journal) {
  const Index count = std::min(std::ssize(saved.variables()), most_variables);
  const auto variables = std::span(saved.variables()).first(count);
  if (count < std::ssize(saved.variables()))
    summary.reductions.push_back(
        fmt::format("Of the {} variables, {} are shown.", saved.variables().size(), count));
  const Index sets = sets_of_maps(saved);
  const Index modes =
      std::min({wanted > 0 ? wanted : default_modes(variables, sets), saved.modes(), most_modes});
  summary.modes = modes;

  Json data = {{"modes", saved.modes()},
               {"run", describe_run(saved)},
               {"series", describe_series(series, modes, summary.reductions)}};
  const Index listed = std::min(saved.modes(), most_modes);
  if (saved.is_projection()) {
    data["comparison"] = describe_comparison(saved, listed);
  } else {
    data["spectrum"] = describe_spectrum(saved, listed);
  }
  const MapAllowance allowance = {modes, sets * modes, map_bytes / count,
                                  std::min(most_layers, most_maps / (sets * modes)) / count};
  for (const results::SavedVariable& variable : variables)
    data["variables"].push_back(describe_maps(saved, variable, allowance, summary.reductions, journal));
  data["reductions"] = summary.reductions;
  return data;
}

/// In one pass over the template, so that no part is taken for a slot.
std::string filled_template(std::string_view data) {
  const std::map<std::string_view, std::string_view> parts = {
      {"style", page_style()}, {"coastlines", page_coastlines()}, {"data", data}, {"script", page_script()}};
  std::string_view rest = page_template();
  std::string page;
  page.reserve(data.size() + mebibyte);
  for (std::size_t open = 0; (open = rest.find("{{")) != std::string_view::npos;) {
    const std::size_t close = rest.find("}}", open);
    page.append(rest.substr(0, open)).append(parts.at(rest.substr(open + 2, close - open - 2)));
    rest.remove_prefix(close + 2);
  }
  page.append(rest);
  return page;
}

}  // namespace

double page_memory(const dataset::Field& field, Index samples) {
  // The page, and either a second copy of it or the sums of one pattern; and what reading takes.
  constexpr double fixed = 40 * mebibyte;
  const Plane plane = plane_of(field);
  const bool is_scattered = field.rows.has_longitudes || (plane.is_placed && plane.axes.size() != 2);
  return fixed + (is_scattered ? 4 * real(plane.places) : 0) + 400 * real(samples);
}

PageSummary write_page(const results::SavedModes& saved, const dataset::Field& series, Index modes,
                       const io::StagedFile& file, const Journal& journal) {
  PageSummary summary;
  const std::string data = about(
      saved.path(), [&] { return script_text(describe_modes(saved, series, modes, summary, journal)); });
  const std::string page = filled_template(data);
  summary.bytes = std::ssize(page);
  file.check_room(summary.bytes);
  file.write_text(page);
  return summary;
}

}  // namespace eofkit::html
