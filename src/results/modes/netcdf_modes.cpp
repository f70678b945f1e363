// Modes as CF NetCDF-4, on the input's grid.

#include <cmath>

#include "core/text.hpp"
#include "results/axes/grid_set.hpp"
#include "results/axes/sample_axes.hpp"
#include "results/modes/mode_maps.hpp"

namespace eofkit::results {
namespace {

std::string suffix_of(const Analysis& analysis, Index part) {
  return analysis.fields.size() > 1 ? "_" + analysis.fields[part].name() : "";
}

Naming naming_for(const Analysis& analysis) {
  std::vector<std::string> names = {"mode",
                                    "pc",
                                    "eigenvalue",
                                    "variance_fraction",
                                    "eigenvalue_error",
                                    "effective_samples",
                                    "separated",
                                    "residual",
                                    "total_variance",
                                    "unrotated_eigenvalue",
                                    "unrotated_mode",
                                    "rotation",
                                    "cycle_term",
                                    "season_terms"};
  if (const cf::AnnualCycle& cycle = analysis.terms.cycle; cycle.terms() > 0) {
    for (const auto& [name, length] : cycle_dimensions(cycle)) names.push_back(name);
  }
  for (Index part = 0; part < std::ssize(analysis.fields); ++part) {
    for (const std::string name :
         {"eof", "eof_unit", "eof_correlation", "mean", "weight", "climatology", "trend", "scale",
          "variance_by_level", "band_mean", "band_climatology", "band_points"})
      names.push_back(name + suffix_of(analysis, part));
  }
  return Naming(names);
}

/// The variables that rank 0 holds whole.
class SmallVariables {
 public:
  SmallVariables(const Analysis& analysis, const SampleAxes& series, const GridSet& grids)
      : analysis_(analysis), modes_(analysis.modes), series_(series), held_(series.coordinates()) {
    add_spectrum();
    if (analysis.terms.cycle.terms() > 0) add_cycle();
    for (Index part = 0; part < std::ssize(analysis.bands); ++part) add_band(part, grids[part]);
  }

  [[nodiscard]] std::vector<HeldVariable> take() && { return std::move(held_); }

 private:
  Variable& add(Variable variable, const std::string& long_name, const std::string& units,
                std::vector<double> values) {
    held_.push_back({labelled(std::move(variable), long_name, units), std::move(values)});
    return held_.back().variable;
  }

  [[nodiscard]] Variable per_mode(const char* name, ValueType type = ValueType::float64) const {
    return with_dimension({.name = name, .type = type}, 0, "mode", modes_.size());
  }

  [[nodiscard]] Variable per_sample(const std::string& name, const std::string& dimension,
                                    Index length) const {
    const Variable variable = series_.variable(name);
    return with_dimension(variable, variable.rank(), dimension, length);
  }

  void add_spectrum() {
    const std::string& units = analysis_.fields[0].units;
    const std::string squared = analysis_.terms.has_scale       ? "1"
                                : analysis_.fields.size() > 1   ? ""
                                : units.empty() || units == "1" ? units
                                                                : fmt::format("({})^2", units);
    held_.push_back(numbered("mode", "mode number", modes_.size()));
    add(per_sample("pc", "mode", modes_.size()), "principal component, with unit variance", "1",
        series_.arranged(modes_.pcs(), modes_.size()));
    add(per_mode("eigenvalue"), "weighted variance of the mode", squared, modes_.eigenvalues());
    add(per_mode("variance_fraction"), "fraction of the total variance", "1", modes_.variance_fractions());
    add({.name = "total_variance"}, "weighted variance of the field", squared, {modes_.total_variance()});

    const std::size_t first_unrotated = held_.size();
    const methods::Spectrum& spectrum = modes_.spectrum;
    add(per_mode("eigenvalue_error"), "sampling error of the eigenvalue by North's rule", squared,
        spectrum.errors);
    add(per_mode("effective_samples"), "effective number of independent samples", "1",
        spectrum.effective_samples);
    add(per_mode("residual"), "relative residual of the eigenvector", "1", spectrum.residuals);
    Attributes& flags = add(per_mode("separated", ValueType::int8),
                            "whether the gaps to both neighbouring eigenvalues exceed their errors", "",
                            {spectrum.separated.begin(), spectrum.separated.end()})
                            .attributes;
    flags.set("flag_values", ValueType::int8, {0, 1});
    flags.set("flag_meanings", "not_separated separated");
    if (!modes_.is_rotated()) return;

    add(per_mode("unrotated_eigenvalue"), "eigenvalue before rotation", squared, spectrum.eigenvalues);
    for (std::size_t i = first_unrotated; i < held_.size(); ++i)
      held_[i].variable.attributes.set("comment", "This is of the modes before rotation, in their order.");
    held_.push_back(numbered("unrotated_mode", "mode number before rotation", modes_.size()));
    add(with_dimension(per_mode("rotation"), 0, "unrotated_mode", modes_.size()),
        "factor of each unrotated eof in each eof", "1", linalg::row_major(modes_.rotation));
  }

  /// Rows of `width` values for each sample: the means of those that `add_step` gives for its steps.
  std::vector<double> sample_means(
      Index width, const std::function<void(Index step, double share, std::span<double>)>& add_step) const {
    const std::vector<transform::StepRole>& roles = analysis_.sampling.roles();
    std::vector<double> counts(analysis_.sampling.sample_count());
    for (const transform::StepRole& role : roles) {
      if (role.sample != transform::StepRole::unused) counts[role.sample] += 1;
    }
    std::vector<double> rows(counts.size() * width);
    for (Index step = 0; step < std::ssize(roles); ++step) {
      if (const Index sample = roles[step].sample; sample != transform::StepRole::unused)
        add_step(step, 1 / counts[sample], std::span(rows).subspan(sample * width, width));
    }
    return series_.arranged(rows, width);
  }

  void add_cycle() {
    const cf::AnnualCycle& cycle = analysis_.terms.cycle;
    const auto [name, length] = cycle_dimensions(cycle).back();
    held_.push_back(numbered(
        name,
        cycle.is_harmonic() ? "the mean, then the cosine and the sine of each annual harmonic" : "month",
        length));
    if (!cycle.times_of_day.empty())
      add(with_dimension({.name = "time_of_day"}, 0, "time_of_day", cycle.groups()), "seconds after midnight",
          "s", cycle.times_of_day);
    if (!analysis_.sampling.has_seasons()) return;
    const dataset::Timeline& steps = analysis_.sampling.steps();
    add(per_sample("season_terms", "cycle_term", cycle.terms()),
        "factor of each map of the climatology in the season", "1",
        sample_means(cycle.terms(), [&](Index step, double share, std::span<double> row) {
          cycle.add_terms(steps.calendar.value(), steps.samples[step].middle, share, row);
        }));
  }

  void add_band(Index part, const MapAxes& grid) {
    const Band& band = analysis_.bands[part];
    const transform::TransformedField& transformed = analysis_.fields[part];
    const auto by_level = [&](const Variable& variable) {
      const auto axis = grid.level_axis();
      return axis ? with_dimension(variable, variable.rank(), grid.variable("").dimensions[*axis],
                                   grid.shape()[*axis])
                  : variable;
    };
    add(by_level(series_.variable("band_mean" + suffix_of(analysis_, part))),
        "mean anomaly of the band, removed from " + transformed.name(), transformed.units,
        sample_means(band.anomalies.cols(), [&](Index step, double share, std::span<double> row) {
          for (Index level = 0; level < std::ssize(row); ++level)
            row[level] += share * band.anomalies(step, level);
        }));
    if (band.climatology.rows() == 0) return;
    const auto per_term = [&](const std::string& name) {
      return by_level(with_dimension({.name = name + suffix_of(analysis_, part)}, 0, "cycle_term",
                                     band.climatology.rows()));
    };
    add(per_term("band_climatology"), "mean climatology of " + transformed.name() + " in the band",
        transformed.units, linalg::row_major(band.climatology));
    add(per_term("band_points"), "number of points in that mean", "1", linalg::row_major(band.points));
  }

  const Analysis& analysis_;
  const methods::Modes& modes_;
  const SampleAxes& series_;
  std::vector<HeldVariable> held_;
};

std::string title_of(const Analysis& analysis) {
  std::vector<std::string> names;
  for (const transform::TransformedField& transformed : analysis.fields) {
    const std::string long_name = transformed.source.variable.attributes.text("long_name");
    names.push_back(long_name.empty() ? transformed.name() : long_name);
  }
  return fmt::format("{}EOFs of {}", analysis.modes.is_rotated() ? "Rotated " : "", join(names));
}

}  // namespace

Index write_netcdf(const parallel::Communicator& comm, const io::StagedFile* file, const Analysis& analysis,
                   const Journal& journal) {
  const Naming naming = naming_for(analysis);
  const SampleAxes series(analysis.fields[0].source, analysis.sampling.samples(), naming);
  GridSet grids(naming, series.names());
  std::deque<ModeMaps> maps;
  for (Index part = 0; part < std::ssize(analysis.fields); ++part) {
    const transform::TransformedField& transformed = analysis.fields[part];
    maps.emplace_back(comm, analysis, part, grids.add(transformed.field(), transformed.name()),
                      suffix_of(analysis, part));
  }

  std::vector<HeldVariable> small;
  RootWriter writer(comm, file, io::create_netcdf4, [&] {
    small = SmallVariables(analysis, series, grids).take();
    Schema schema{grids.coordinates(), analysis.provenance};
    const auto others = small.begin() + std::ssize(series.coordinates()) + 1;  // After the time and the mode.
    for (auto held = small.begin(); held != others; ++held) schema.variables.push_back(held->variable);
    for (const ModeMaps& own : maps) std::ranges::move(own.variables(), std::back_inserter(schema.variables));
    for (auto held = others; held != small.end(); ++held) schema.variables.push_back(held->variable);
    schema.attributes.set("Conventions", "CF-1.11");
    schema.attributes.set("title", title_of(analysis));
    return schema;
  });
  writer.attempt([&] {
    for (const auto& [variable, values] : std::exchange(small, {})) writer.write(variable.name, values);
    grids.write(writer);
  });
  std::vector<std::vector<Index>> places;
  std::vector<Variable> large;
  for (std::size_t part = 0; part < maps.size(); ++part) {
    places.push_back(grids[part].places_of(comm, analysis.modes.parts[part].points));
    maps[part].write_small(writer, places[part]);
    std::ranges::move(maps[part].large_variables(), std::back_inserter(large));
  }
  SharedOutput output(comm, writer, large);
  for (std::size_t part = 0; part < maps.size(); ++part)
    maps[part].write_large(output, places[part], journal);
  return output.close();
}

}  // namespace eofkit::results
