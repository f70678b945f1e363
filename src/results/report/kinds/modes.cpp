// The modes of `eof`, `pop` and `lfca`, and a projection on any saved modes.

#include "core/text.hpp"
#include "results/report/contents.hpp"

namespace eofkit::html {
namespace {

using methods::ModeKind;

Json describe_spectrum(const Tables& tables) {
  Json spectrum = tables.columns(
      {"eigenvalue", "variance_fraction", "eigenvalue_error", "effective_samples", "separated", "residual"});
  for (const char* name : {"unrotated_eigenvalue", "pair"}) {
    if (tables.has(name)) spectrum[name] = tables.column(name);
  }
  spectrum["total_variance"] = tables.scalar("total_variance");
  spectrum["units"] = tables.text("eigenvalue", "units");
  if (tables.has("eigenvalue_interval")) {
    spectrum["bootstrap"] = {{"intervals", tables.rows("eigenvalue_interval", 2)},
                             {"resamples", tables.number("eigenvalue_interval", "resamples")},
                             {"block", tables.number("eigenvalue_interval", "block")}};
  }
  return spectrum;
}

Json describe_dynamics(const Tables& tables) {
  Json dynamics =
      tables.columns({"multiplier_real", "multiplier_imag", "period", "e_folding", "variance_fraction"});
  dynamics["lag"] = tables.setting("lag");
  return dynamics;
}

Json describe_ratios(const Tables& tables) {
  Json ratios = tables.columns({"ratio", "variance_fraction"});
  ratios["cutoff"] = tables.setting("cutoff_steps");
  return ratios;
}

/// `suffixes` are those of the saved variables.
Json describe_comparison(const Tables& tables, const methods::ModeForm& form,
                         const std::vector<std::string>& suffixes) {
  Json comparison = tables.columns({"pattern_correlation", "variance_fraction", "saved_variance_fraction"});
  const std::vector<std::string> names = split(tables.attributes().text("variable"), "\n");
  if (names.size() != suffixes.size()) throw results::incomplete("the attribute variable");
  for (std::size_t i = 0; i < names.size(); ++i) {
    comparison["variables"].push_back({{"name", clipped(base_name(names[i]))},
                                       {"correlations", tables.column("pattern_correlation" + suffixes[i])}});
  }
  comparison["side"] = clipped(tables.attributes().text("modes_side"));
  comparison["method"] = form.name();
  comparison["has_adjoints"] = form.has_adjoints();
  return comparison;
}

/// Complex patterns go into the page as their two parts, whose means over a cell are that of complex numbers.
std::vector<Stack> stacks_of(const results::SavedModes& saved) {
  std::vector<Stack> stacks;
  for (const std::string& part : saved.parts_of("")) {
    if (saved.is_projection()) stacks.push_back({"saved" + part, "saved_eof" + part});
    stacks.push_back({"eof" + part, "eof" + part});
    if (saved.is_projection())
      stacks.push_back({"difference" + part, "eof" + part, Coding::signed_mean, "saved_eof" + part});
  }
  return stacks;
}

Series series_of(const parallel::Communicator& comm, const results::SavedModes& saved) {
  Series series = {saved.open_series(comm, std::nullopt)};
  if (saved.form().is_complex()) {
    series.overlay = "pc_amplitude";
    series.imaginary = "pc_imag";
  } else if (saved.form().kind == ModeKind::lfca && !saved.is_projection()) {
    series.overlay = "pc_filtered";
  }
  return series;
}

/// Collective. The second of each pair of POPs.
std::vector<Index> conjugates_in(const parallel::Communicator& comm, const results::SavedModes& saved) {
  const std::vector<double> imaginary = saved.values(comm, "multiplier_imag", saved.modes());
  std::vector<Index> seconds;
  for (Index mode = 1; mode < saved.modes(); ++mode) {
    if (imaginary[mode] < 0 && imaginary[mode - 1] > 0) seconds.push_back(mode);
  }
  return seconds;
}

}  // namespace

Contents contents_of_modes(const parallel::Communicator& comm, const std::string& path) {
  const results::SavedModes saved(comm, path, results::SavedModes::Takes::also_projections);
  const methods::ModeForm& form = saved.form();
  Contents contents = {.kind = form.name(), .modes = saved.modes(), .facts = describe_spectrum};
  contents.series.push_back(series_of(comm, saved));
  if (form.is_embedded()) contents.frame_axis = "lag";
  std::vector<std::string> suffixes;
  for (const results::SavedVariable& variable : saved.variables()) {
    contents.fields.push_back(mapped_field(saved, variable, stacks_of(saved)));
    suffixes.push_back(variable.suffix);
  }
  if (saved.is_projection()) {
    contents.kind = "projection";
    contents.facts = [form, suffixes](const Tables& tables) {
      return describe_comparison(tables, form, suffixes);
    };
  } else if (form.kind == ModeKind::pop) {
    contents.conjugates = conjugates_in(comm, saved);
    contents.facts = describe_dynamics;
  } else if (form.kind == ModeKind::lfca) {
    contents.facts = describe_ratios;
  }
  return contents;
}

}  // namespace eofkit::html
