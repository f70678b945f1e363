#include "results/report/page.hpp"

#include "results/report/assets.hpp"
#include "results/report/layout.hpp"
#include "results/report/maps.hpp"
#include "results/report/series/series.hpp"

namespace eofkit::html {
namespace {

// In base 64 the maps take 7.6 MB. The series take 0.9 MB at most, their spectra 0.8 MB, and the page's own
// files 0.3 MB.
constexpr Index map_bytes = 5'700'000;
constexpr Index most_maps = 5000;
constexpr Index most_variables = 12;
/// Frames are left out before maps get coarser than this, which is 4° for a globe.
constexpr Index least_frame_cells = 4050;

/// Ten, or five where that leaves more detail for large stacks of maps.
Index default_modes(std::span<const MappedField> fields) {
  Index values = 0;
  bool has_layers = false;
  for (const MappedField& field : fields) {
    values += field.grid->selected_points * std::ssize(field.stacks);
    has_layers = has_layers || plane_of(*field.grid).places < field.grid->selected_points;
  }
  return has_layers && 10 * values > map_bytes ? 5 : 10;
}

Index most_frames(std::span<const MappedField> fields, const MapAllowance& allowance) {
  Index most = allowance.maps;
  for (const MappedField& field : fields) {
    const Index cells = std::min(plane_of(*field.grid).places, least_frame_cells);
    most = std::min(most, std::min(allowance.maps, allowance.bytes / cells) /
                              (std::ssize(allowance.modes) * std::ssize(field.stacks)));
  }
  return std::max<Index>(most, 1);
}

Json describe_contents(const Contents& contents, Index wanted, PageSummary& summary, const Journal& journal) {
  std::vector<std::string>& reductions = summary.reductions;
  const Index count = std::min(std::ssize(contents.fields), most_variables);
  const auto fields = std::span(contents.fields).first(count);
  if (count < std::ssize(contents.fields))
    reductions.push_back(fmt::format("Of the {} variables, {} are shown.", contents.fields.size(), count));
  const Index listed = std::min(contents.modes, most_modes);
  summary.modes = std::min(wanted > 0 ? wanted : default_modes(fields), listed);
  const auto is_conjugate = [&](Index mode) { return std::ranges::count(contents.conjugates, mode) > 0; };
  if (is_conjugate(summary.modes)) ++summary.modes;
  MapAllowance allowance = {offsets_of({0, summary.modes}), map_bytes / count, most_maps / count};
  std::erase_if(allowance.modes, is_conjugate);

  const dataset::View view(contents.path);
  const Frames frames =
      contents.frame_axis ? Frames(view, *contents.frame_axis, most_frames(fields, allowance)) : Frames();
  if (std::ssize(frames.shown()) < frames.total())
    reductions.push_back(fmt::format("The page has {} of the {} {}s.", frames.shown().size(), frames.total(),
                                     contents.frame_axis.value()));

  Json data = {{"kind", contents.kind},
               {"modes", contents.modes},
               {"covered", summary.modes},
               {"drawn", allowance.modes.size()},
               {"frames", frames.describe()},
               {"run", describe_run(view.schema().attributes)},
               {"facts", contents.facts(Tables(view, contents.modes, listed, summary.modes, frames))}};
  Index sets = 0;
  for (const Series& series : contents.series) sets += series.overlay.empty() ? 1 : 2;
  for (const Series& series : contents.series)
    data["series"].push_back(describe_series(series, allowance.modes, sets, reductions));
  for (const MappedField& field : fields)
    data["variables"].push_back(describe_maps(view, field, frames, allowance, reductions, journal));
  reductions.erase(std::unique(reductions.begin(), reductions.end()), reductions.end());
  data["reductions"] = reductions;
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
  // The page, and either a second copy of it or the sums of one pattern; and what reading and the
  // transform of a series take.
  constexpr double fixed = 40 * mebibyte;
  const Plane plane = plane_of(field);
  const bool is_scattered = field.rows.has_longitudes || (plane.is_placed && plane.axes.size() != 2);
  return fixed + (is_scattered ? 4 * real(plane.places) : 0) + 600 * real(samples);
}

double page_memory(const Contents& contents) {
  Index samples = 0;
  for (const Series& series : contents.series) samples += std::ssize(series.field.timeline.samples);
  double most = 0;
  for (const MappedField& field : contents.fields) most = std::max(most, page_memory(*field.grid, samples));
  return most;
}

PageSummary write_page(const Contents& contents, Index modes, const io::StagedFile& file,
                       const Journal& journal) {
  PageSummary summary;
  const std::string data =
      about(contents.path, [&] { return script_text(describe_contents(contents, modes, summary, journal)); });
  const std::string page = filled_template(data);
  summary.bytes = std::ssize(page);
  file.check_room(summary.bytes);
  file.write_text(page);
  return summary;
}

}  // namespace eofkit::html
