// Modes as CF NetCDF-4, on the input's grid.

#include "core/text.hpp"
#include "parallel/tasks.hpp"
#include "results/modes/mode_maps.hpp"

namespace eofkit::results {
namespace {

void add_spectrum(const Analysis& analysis, const Dimension& mode, ResultFile& result) {
  const methods::Modes& modes = analysis.modes;
  const std::string squared = prepared_terms(analysis).squared_units();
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

Index write_netcdf(const parallel::Communicator& comm, const io::StagedFile* file, const Analysis& analysis,
                   const Journal& journal) {
  const PreparedTerms prepared = prepared_terms(analysis);
  ResultFile result(analysis.fields[0].source, analysis.sampling.samples(),
                    (analysis.modes.is_rotated() ? "Rotated EOFs of " : "EOFs of ") + prepared.long_names(),
                    analysis.provenance);
  const Dimension mode = result.add_numbered({"mode", analysis.modes.size()}, "mode number");
  for (Index part = 0; part < std::ssize(analysis.fields); ++part)
    add_mode_maps(comm, analysis, part, result);
  comm.from_root([&] {
    add_spectrum(analysis, mode, result);
    add_term_tables(prepared, result);
  });
  return std::move(result).write(comm, file, journal);
}

}  // namespace eofkit::results
