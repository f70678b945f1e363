// Modes as CF NetCDF-4, on the input's grid.

#include "core/text.hpp"
#include "parallel/tasks.hpp"
#include "results/modes/mode_maps.hpp"
#include "results/modes/stored_form.hpp"

namespace eofkit::results {
namespace {

using methods::ModeKind;

Attributes attributes_of(const Analysis& analysis) {
  Attributes attributes = analysis.provenance;
  const methods::ModeForm& form = analysis.modes.form;
  if (form.kind == ModeKind::eof) return attributes;
  attributes.set("eofkit_format_version", ValueType::int32, {modes_format_version});
  describe_form(form, attributes);
  if (const double step = transform::step_length(analysis.sampling.samples()); step > 0)
    attributes.set(step_attribute, ValueType::float64, {step});
  return attributes;
}

std::string title_of(const methods::Modes& modes) {
  constexpr std::array titles = {"EOFs", "Hilbert EOFs", "Extended EOFs", "Principal oscillation patterns",
                                 "Low-frequency patterns"};
  return modes.is_rotated() ? "Rotated EOFs" : titles.at(static_cast<std::size_t>(modes.form.kind));
}

/// Of the rows of V.
dataset::Timeline timeline_of(const Analysis& analysis) {
  const dataset::Timeline& samples = analysis.sampling.samples();
  return analysis.modes.form.is_embedded() ? timeline_at(samples, analysis.modes.windows.starts) : samples;
}

NamedSeries series_of(const methods::Modes& modes) {
  linalg::Dense pcs = modes.right;
  linalg::scale(pcs.storage(), std::sqrt(modes.degrees_of_freedom()));
  NamedSeries series({"pc", "principal component, with unit variance", "1", {{"mode", modes.size()}}}, pcs,
                     modes.form.is_complex());
  if (modes.form.kind == ModeKind::lfca)
    series.add({"pc_filtered", "low-passed principal component", "1", {{"mode", modes.size()}}},
               modes.combinations.filtered);
  return series;
}

/// Those that lie in some window, ascending.
std::vector<Index> covered_samples(const methods::Modes& modes, Index samples) {
  std::vector<bool> is_covered(samples);
  for (const Index start : modes.windows.starts) {
    for (Index lag = 0; lag < modes.form.copies; ++lag) is_covered[start + lag * modes.form.step] = true;
  }
  std::vector<Index> covered = offsets_of({0, samples});
  keep_flagged(covered, is_covered);
  return covered;
}

/// What ties the windows to the samples that they cover, whichever of either a user keeps.
void add_windows(const methods::Modes& modes, const PreparedTerms& prepared, const Dimension& mode,
                 ResultFile& result) {
  const auto reals = [](const auto& numbers) { return std::vector<double>(numbers.begin(), numbers.end()); };
  add_lags(modes.form, prepared.sampling.samples(), result);
  result.add_table(
      {"pair", "mode with which it forms an oscillating pair, or 0", "1", {mode}, ValueType::int32},
      reals(modes.windows.pairs));
  result.add_series({"window_start", "sample_number at which the window starts", "1"},
                    reals(modes.windows.starts));
  result.add_series({"sample_number", "place among the analysed samples, from 0", "1"},
                    reals(prepared.samples), prepared.sample_axes);
}

void add_dynamics(const methods::Modes& modes, const Dimension& mode, ResultFile& result) {
  const methods::Combinations& found = modes.combinations;
  if (modes.form.kind == ModeKind::lfca) {
    result.add_table({"ratio", "share of the variance of pc that is low-passed", "1", {mode}}, found.ratios);
    return;
  }
  std::array<std::vector<double>, 2> parts;
  for (const std::complex<double> multiplier : found.multipliers) {
    parts[0].push_back(multiplier.real());
    parts[1].push_back(multiplier.imag());
  }
  const std::vector<Output> outputs = parts_of({"multiplier", "factor of pc over the lag", "1", {mode}}, 2);
  for (std::size_t i = 0; i < parts.size(); ++i) result.add_table(outputs[i], parts[i]);
  result.add_table({"period", "period of the oscillation, in steps", "1", {mode}}, found.periods);
  result.add_table({"e_folding", "e-folding time of the decay, in steps", "1", {mode}},
                   found.e_folding_times);
}

void add_variances(const methods::Modes& modes, const std::string& squared, const Dimension& mode,
                   ResultFile& result) {
  if (!modes.form.has_adjoints())
    result.add_table({"eigenvalue", "weighted variance of the mode", squared, {mode}}, modes.eigenvalues());
  result.add_table({"variance_fraction", "fraction of the total variance", "1", {mode}},
                   modes.variance_fractions());
  result.add_table({"total_variance", "weighted variance of the field", squared}, {modes.total_variance()});
}

void add_spectrum(const methods::Modes& modes, const std::string& squared, const Dimension& mode,
                  ResultFile& result) {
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
  if (const methods::Intervals& intervals = spectrum.intervals; intervals.resamples > 0) {
    const Dimension bound = {"bound", 2};
    result.add_table({"bound", "share of the resamples below the bound", "1", {bound}},
                     {methods::Intervals::shares.begin(), methods::Intervals::shares.end()});
    Attributes& attributes = add_unrotated(
        {"eigenvalue_interval", "central 95% of the eigenvalue in block resamples", squared, {mode, bound}},
        intervals.row_major());
    for (Attribute attribute : describe_intervals(intervals)) {
      if (attribute.name == "comment" && modes.is_rotated())
        attribute.text += " " + attributes.text("comment");
      attributes.set(std::move(attribute));
    }
    attributes.set("_FillValue", ValueType::float64, {cf::default_real_fill});
  }
  if (!modes.is_rotated()) return result.reserve("unrotated_eigenvalue");

  add_unrotated({"unrotated_eigenvalue", "eigenvalue before rotation", squared, {mode}},
                spectrum.eigenvalues);
  const Dimension unrotated =
      result.add_numbered({"unrotated_mode", modes.size()}, "mode number before rotation");
  result.add_table({"rotation", "factor of each unrotated eof in each eof", "1", {unrotated, mode}},
                   linalg::row_major(modes.rotation));
}

}  // namespace

Attributes describe_intervals(const methods::Intervals& intervals) {
  Attributes attributes;
  attributes.set("resamples", ValueType::int64, {real(intervals.resamples)});
  attributes.set("block", ValueType::int64, {real(intervals.block)});
  attributes.set("seed", std::to_string(intervals.seed));
  attributes.set(
      "comment",
      intervals.exact_resamples == 0
          ? "Each resample was solved exactly."
          : fmt::format(
                "The resamples are of {} leading PCs. {} were solved again on all the data, and their "
                "difference has raised the intervals by up to {:.2g}% of their width.",
                intervals.pcs, intervals.exact_resamples, 100 * intervals.largest_shift));
  return attributes;
}

double writing_bytes(Index samples, Index modes, Index ranks) {
  // A stretch of some maps with its mail, and the series in three forms with their dates.
  return real(12 * mebibyte + (ranks > 1 ? parallel::exchange_bytes : 0)) +
         real(samples) * (32 * real(modes) + 100);
}

double modes_file_bytes(const methods::ModeForm& form, Index points, Index samples, Index modes,
                        const TermLayout& terms) {
  // Amplitudes, phases and adjoints may be float32, and then count half.
  const double maps = real(form.pattern_width()) + (form.is_complex() ? 1 : 0) +
                      (form.has_adjoints() ? real(form.series_width()) / 2 : 0);
  const Index others = 2 + terms.size() + (form.is_embedded() ? form.copies : 0);
  return 8 * (real(points) * (maps * real(modes) + real(others)) + real(samples) * real(modes));
}

Index write_netcdf(const parallel::Communicator& comm, const io::StagedFile* file, const Analysis& analysis,
                   const Journal& journal) {
  const methods::Modes& modes = analysis.modes;
  const dataset::Field& source = analysis.fields[0].source;
  PreparedTerms prepared = prepared_terms(analysis);
  const dataset::Timeline timeline = timeline_of(analysis);
  ResultFile result(source, timeline, title_of(modes) + " of " + prepared.long_names(),
                    attributes_of(analysis));
  std::vector<Index> covered;
  dataset::Timeline covered_timeline;
  if (modes.form.is_embedded()) {
    covered = covered_samples(modes, analysis.sampling.sample_count());
    covered_timeline = timeline_at(analysis.sampling.samples(), covered);
    prepared.samples = covered;
    prepared.sample_axes = result.add_sample_axes(source, covered_timeline, covered_suffix);
  }
  const Dimension mode = result.add_numbered({"mode", modes.size()}, "mode number");
  for (Index part = 0; part < std::ssize(analysis.fields); ++part)
    add_mode_maps(comm, analysis, part, result);
  comm.from_root([&] {
    series_of(modes).declare(result);
    add_variances(modes, prepared.squared_units(), mode, result);
    if (modes.form.has_adjoints()) {
      add_dynamics(modes, mode, result);
    } else {
      add_spectrum(modes, prepared.squared_units(), mode, result);
    }
    if (modes.form.is_embedded()) add_windows(modes, prepared, mode, result);
    add_term_tables(prepared, result);
  });
  return std::move(result).write(comm, file, journal);
}

void write_series_alone(const io::StagedFile& file, const Analysis& analysis, const std::string& name,
                        const std::string& remark) {
  series_of(analysis.modes)
      .write_table(file, analysis.fields[0].source, timeline_of(analysis), attributes_of(analysis), name,
                   remark);
}

}  // namespace eofkit::results
