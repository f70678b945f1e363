// Modes as CF NetCDF-4, on the input's grid.

#include "core/text.hpp"
#include "parallel/tasks.hpp"
#include "results/modes/mode_maps.hpp"

namespace eofkit::results {
namespace {

void add_spectrum(const Analysis& analysis, const Dimension& mode, ResultFile& result) {
  const methods::Modes& modes = analysis.modes;
  const std::string& units = analysis.fields[0].units;
  const std::string squared = analysis.terms.has_scale        ? "1"
                              : analysis.fields.size() > 1    ? ""
                              : units.empty() || units == "1" ? units
                                                              : fmt::format("({})^2", units);
  result.add_series({"pc", "principal component, with unit variance", "1", {mode}}, modes.pcs());
  result.add_table({"eigenvalue", "weighted variance of the mode", squared, {mode}}, modes.eigenvalues());
  result.add_table({"variance_fraction", "fraction of the total variance", "1", {mode}},
                   modes.variance_fractions());
  result.add_table({"total_variance", "weighted variance of the field", squared}, {modes.total_variance()});

  const methods::Spectrum& spectrum = modes.spectrum;
  const auto add_unrotated = [&](Output output, std::vector<double> values) -> Attributes& {
    Attributes& attributes = result.add_table(std::move(output), std::move(values));
    if (modes.is_rotated())
      attributes.set("comment", "This is of the modes before rotation, in their order.");
    return attributes;
  };
  add_unrotated({"eigenvalue_error", "sampling error of the eigenvalue by North's rule", squared, {mode}},
                spectrum.errors);
  add_unrotated({"effective_samples", "effective number of independent samples", "1", {mode}},
                spectrum.effective_samples);
  add_unrotated({"residual", "relative residual of the eigenvector", "1", {mode}}, spectrum.residuals);
  const std::string verdict = "whether the gaps to both neighbouring eigenvalues exceed their errors";
  Attributes& flags = add_unrotated({"separated", verdict, "", {mode}, ValueType::int8},
                                    {spectrum.separated.begin(), spectrum.separated.end()});
  flags.set("flag_values", ValueType::int8, {0, 1});
  flags.set("flag_meanings", "not_separated separated");
  if (!modes.is_rotated()) return result.reserve("unrotated_eigenvalue");

  add_unrotated({"unrotated_eigenvalue", "eigenvalue before rotation", squared, {mode}},
                spectrum.eigenvalues);
  const Dimension unrotated =
      result.add_numbered({"unrotated_mode", modes.size()}, "mode number before rotation");
  result.add_table({"rotation", "factor of each unrotated eof in each eof", "1", {unrotated, mode}},
                   linalg::row_major(modes.rotation));
}

/// Rows of `width` values for each sample: the means of those that `add_step` gives for its steps.
std::vector<double> sample_means(
    const transform::Sampling& sampling, Index width,
    const std::function<void(Index step, double share, std::span<double>)>& add_step) {
  const std::vector<transform::StepRole>& roles = sampling.roles();
  std::vector<double> counts(sampling.sample_count());
  for (const transform::StepRole& role : roles) {
    if (role.sample != transform::StepRole::unused) counts[role.sample] += 1;
  }
  std::vector<double> rows(counts.size() * width);
  for (Index step = 0; step < std::ssize(roles); ++step) {
    if (const Index sample = roles[step].sample; sample != transform::StepRole::unused)
      add_step(step, 1 / counts[sample], std::span(rows).subspan(sample * width, width));
  }
  return rows;
}

void add_cycle(const Analysis& analysis, ResultFile& result) {
  const cf::AnnualCycle& cycle = analysis.terms.cycle;
  const std::vector<Dimension> dimensions = cycle_dimensions(cycle);
  result.add_numbered(
      dimensions.back(),
      cycle.is_harmonic() ? "the mean, then the cosine and the sine of each annual harmonic" : "month");
  if (!cycle.times_of_day.empty())
    result.add_table({"time_of_day", "seconds after midnight", "s", {dimensions[0]}}, cycle.times_of_day);
  if (!analysis.sampling.has_seasons()) return;
  const dataset::Timeline& steps = analysis.sampling.steps();
  const Dimension term = {"cycle_term", cycle.terms()};
  result.add_series(
      {"season_terms", "factor of each map of the climatology in the season", "1", {term}},
      sample_means(analysis.sampling, term.length, [&](Index step, double share, std::span<double> row) {
        cycle.add_terms(steps.calendar.value(), steps.samples[step].middle, share, row);
      }));
}

void add_band(const Analysis& analysis, Index part, ResultFile& result) {
  const Band& band = analysis.bands[part];
  const std::string name = analysis.fields[part].name();
  const std::string& units = analysis.fields[part].units;
  const auto by_level = [&](Output output) {
    output.name += suffix_of(analysis, part);
    output.levels_of = part;
    return output;
  };
  const auto add_step = [&](Index step, double share, std::span<double> row) {
    for (Index level = 0; level < std::ssize(row); ++level) row[level] += share * band.anomalies(step, level);
  };
  result.add_series(by_level({"band_mean", "mean anomaly of the band, removed from " + name, units}),
                    sample_means(analysis.sampling, band.anomalies.cols(), add_step));
  if (band.climatology.rows() == 0) return;
  const Dimension term = {"cycle_term", band.climatology.rows()};
  result.add_table(
      by_level({"band_climatology", "mean climatology of " + name + " in the band", units, {term}}),
      linalg::row_major(band.climatology));
  result.add_table(by_level({"band_points", "number of points in that mean", "1", {term}}),
                   linalg::row_major(band.points));
}

std::string title_of(const Analysis& analysis) {
  std::vector<std::string> names;
  for (const transform::TransformedField& transformed : analysis.fields) {
    const std::string long_name = transformed.source.variable.attributes.text("long_name");
    names.push_back(long_name.empty() ? transformed.name() : long_name);
  }
  return fmt::format("{}EOFs of {}", analysis.modes.is_rotated() ? "Rotated " : "", join(names));
}

}  // namespace

double writing_bytes(Index samples, Index modes, Index ranks) {
  // A stretch of some maps with its mail, and the series in three forms with their dates.
  return real(12 * mebibyte + (ranks > 1 ? parallel::exchange_bytes : 0)) +
         real(samples) * (32 * real(modes) + 100);
}

Index write_netcdf(const parallel::Communicator& comm, const io::StagedFile* file, const Analysis& analysis,
                   const Journal& journal) {
  ResultFile result(analysis.fields[0].source, analysis.sampling.samples(), title_of(analysis),
                    analysis.provenance);
  const Dimension mode = result.add_numbered({"mode", analysis.modes.size()}, "mode number");
  for (Index part = 0; part < std::ssize(analysis.fields); ++part)
    add_mode_maps(comm, analysis, part, result);
  comm.from_root([&] {
    add_spectrum(analysis, mode, result);
    if (analysis.terms.cycle.terms() > 0) add_cycle(analysis, result);
    for (Index part = 0; part < std::ssize(analysis.bands); ++part) add_band(analysis, part, result);
  });
  return std::move(result).write(comm, file, journal);
}

}  // namespace eofkit::results
