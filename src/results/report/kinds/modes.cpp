// The modes of `eof`, and a projection on any saved modes.

#include "core/text.hpp"
#include "results/report/contents.hpp"

namespace eofkit::html {
namespace {

Json describe_spectrum(const Tables& tables) {
  Json spectrum = tables.columns(
      {"eigenvalue", "variance_fraction", "eigenvalue_error", "effective_samples", "separated", "residual"});
  if (tables.has("unrotated_eigenvalue")) spectrum.update(tables.columns({"unrotated_eigenvalue"}));
  spectrum["total_variance"] = tables.scalar("total_variance");
  spectrum["units"] = tables.text("eigenvalue", "units");
  if (tables.has("eigenvalue_interval")) {
    spectrum["bootstrap"] = {{"intervals", tables.rows("eigenvalue_interval", 2)},
                             {"resamples", tables.number("eigenvalue_interval", "resamples")},
                             {"block", tables.number("eigenvalue_interval", "block")}};
  }
  return spectrum;
}

/// `suffixes` are those of the saved variables.
Json describe_comparison(const Tables& tables, const std::vector<std::string>& suffixes) {
  Json comparison = tables.columns({"pattern_correlation", "variance_fraction", "saved_variance_fraction"});
  const std::vector<std::string> names = split(tables.attributes().text("variable"), "\n");
  if (names.size() != suffixes.size()) throw results::incomplete("the attribute variable");
  for (std::size_t i = 0; i < names.size(); ++i) {
    comparison["variables"].push_back({{"name", clipped(base_name(names[i]))},
                                       {"correlations", tables.column("pattern_correlation" + suffixes[i])}});
  }
  comparison["side"] = clipped(tables.attributes().text("modes_side"));
  return comparison;
}

}  // namespace

Contents contents_of_modes(const parallel::Communicator& comm, const std::string& path) {
  const results::SavedModes saved(comm, path, results::SavedModes::Takes::also_projections);
  Contents contents = {.kind = "modes", .modes = saved.modes()};
  contents.series.push_back(saved.open_series(comm, std::nullopt));
  if (!saved.is_projection()) {
    for (const results::SavedVariable& variable : saved.variables())
      contents.fields.push_back(mapped_field(saved, variable, {{"eof", "eof"}}));
    contents.facts = describe_spectrum;
    return contents;
  }
  contents.kind = "projection";
  const std::vector<Stack> stacks = {
      {"saved", "saved_eof"}, {"eof", "eof"}, {"difference", "eof", Coding::signed_mean, "saved_eof"}};
  std::vector<std::string> suffixes;
  for (const results::SavedVariable& variable : saved.variables()) {
    contents.fields.push_back(mapped_field(saved, variable, stacks));
    suffixes.push_back(variable.suffix);
  }
  contents.facts = [suffixes](const Tables& tables) { return describe_comparison(tables, suffixes); };
  return contents;
}

}  // namespace eofkit::html
