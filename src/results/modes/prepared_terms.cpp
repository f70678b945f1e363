#include "results/modes/prepared_terms.hpp"

#include "cf/conversion.hpp"
#include "core/text.hpp"
#include "dataset/catalog/typical_size.hpp"

namespace eofkit::results {
namespace {

/// Rows of `width` values for each sample of the series: the means of those that `add_step` gives for its
/// steps.
std::vector<double> sample_means(
    const PreparedTerms& prepared, Index width,
    const std::function<void(Index step, double share, std::span<double>)>& add_step) {
  const std::vector<transform::StepRole>& roles = prepared.sampling.roles();
  std::vector<double> counts(prepared.sampling.sample_count());
  for (const transform::StepRole& role : roles) {
    if (role.sample != transform::StepRole::unused) counts[role.sample] += 1;
  }
  std::vector<double> rows(counts.size() * width);
  for (Index step = 0; step < std::ssize(roles); ++step) {
    if (const Index sample = roles[step].sample; sample != transform::StepRole::unused)
      add_step(step, 1 / counts[sample], std::span(rows).subspan(sample * width, width));
  }
  if (prepared.samples.empty()) return rows;
  std::vector<double> kept;
  for (const Index sample : prepared.samples)
    std::copy_n(&rows[sample * width], width, std::back_inserter(kept));
  return kept;
}

void add_cycle(const PreparedTerms& prepared, ResultFile& result) {
  const cf::AnnualCycle& cycle = prepared.terms.cycle;
  const std::vector<Dimension> dimensions = cycle_dimensions(cycle, prepared.side);
  if (!result.declares(dimensions.back().name))
    result.add_numbered(
        dimensions.back(),
        cycle.is_harmonic() ? "the mean, then the cosine and the sine of each annual harmonic" : "month");
  if (!cycle.times_of_day.empty())
    result.add_table({dimensions[0].name, "seconds after midnight", "s", {dimensions[0]}},
                     cycle.times_of_day);
  if (!prepared.sampling.has_seasons()) return;
  const dataset::Timeline& steps = prepared.sampling.steps();
  const Dimension term = {"cycle_term" + prepared.side, cycle.terms()};
  const auto add_step = [&](Index step, double share, std::span<double> row) {
    cycle.add_terms(steps.calendar.value(), steps.samples[step].middle, share, row);
  };
  result.add_series(
      {"season_terms" + prepared.side, "factor of each map of the climatology in the season", "1", {term}},
      sample_means(prepared, term.length, add_step), prepared.sample_axes);
}

void add_band(const PreparedTerms& prepared, Index part, ResultFile& result) {
  const Band& band = prepared.bands[part];
  const std::string name = prepared.fields[part].name();
  const std::string& units = prepared.fields[part].units;
  const auto by_level = [&](Output output) {
    output.name += prepared.suffix(part);
    output.levels_of = prepared.first_grid + part;
    return output;
  };
  const auto add_step = [&](Index step, double share, std::span<double> row) {
    for (Index level = 0; level < std::ssize(row); ++level) row[level] += share * band.anomalies(step, level);
  };
  result.add_series(by_level({"band_mean", "mean anomaly of the band, removed from " + name, units}),
                    sample_means(prepared, band.anomalies.cols(), add_step), prepared.sample_axes);
  if (band.climatology.rows() == 0) return;
  const Dimension term = {"cycle_term" + prepared.side, band.climatology.rows()};
  result.add_table(
      by_level({"band_climatology", "mean climatology of " + name + " in the band", units, {term}}),
      linalg::row_major(band.climatology));
  result.add_table(by_level({"band_points", "number of points in that mean", "1", {term}}),
                   linalg::row_major(band.points));
}

}  // namespace

std::string PreparedTerms::squared_units() const {
  if (fields.size() > 1 && !terms.has_scale) return "";
  const std::string own = units(0);
  return own.empty() || own == "1" ? own : fmt::format("({})^2", own);
}

std::string PreparedTerms::long_names() const {
  std::vector<std::string> names;
  for (const transform::TransformedField& transformed : fields) {
    const std::string long_name = transformed.source.variable.attributes.text("long_name");
    names.push_back(long_name.empty() ? transformed.name() : long_name);
  }
  return join(names);
}

Attributes& PreparedTerms::add_maps(Index part, Output output, ResultFile::Picker pick,
                                    ResultFile& result) const {
  output.name += suffix(part);
  return result.add_maps(first_grid + part, std::move(output), std::move(pick));
}

Attributes& PreparedTerms::add_joint_maps(Index part, std::vector<Output> outputs,
                                          ResultFile::JointPicker pick, ResultFile& result) const {
  for (Output& output : outputs) output.name += suffix(part);
  return result.add_joint_maps(first_grid + part, std::move(outputs), std::move(pick));
}

std::string PreparedTerms::inverse_units(Index part) const {
  const std::string own = units(part);
  return own.empty() || own == "1" ? own : fmt::format("({})^-1", own);
}

void describe_input(const parallel::Communicator& comm, const PreparedTerms& prepared, Index part,
                    Attributes& of_patterns) {
  const transform::TransformedField& transformed = prepared.fields[part];
  const Attributes& source = transformed.source.variable.attributes;
  of_patterns.set("input_type", transformed.source.fits_float32() ? "float32" : "float64");
  of_patterns.set("points", ValueType::int64, {real(comm.sum(std::ssize(prepared.parts[part].points)))});
  if (const std::string units = source.text("units"); !units.empty()) {
    of_patterns.set("input_units", units);
    // After a product or an integral, the mean no longer shows whether temperatures were anomalies.
    if (units != transformed.units) {
      const double size = comm.from_root(
          [&] { return cf::to_kelvins(units) ? dataset::typical_size(transformed.chains()[0].source) : 0; });
      if (size > 0) of_patterns.set("input_size", ValueType::float64, {size});
    }
  }
  for (const std::string name : {"long_name", "standard_name"}) {
    if (!source.text(name).empty() && transformed.units == source.text("units"))
      of_patterns.set("input_" + name, source.text(name));
  }
  for (const auto& transform : transformed.transforms) transform->record(of_patterns);
}

void add_term_maps(const PreparedTerms& prepared, Index part, ResultFile& result) {
  const auto add = [&](Output output, ResultFile::Picker pick) -> Attributes& {
    return prepared.add_maps(part, std::move(output), std::move(pick), result);
  };
  const auto from = [](const std::vector<double>& all) {
    return [&all](Index /*map*/, std::span<const Index> own, std::span<double> values) {
      std::ranges::transform(own, values.begin(), [&](Index i) { return all[i]; });
    };
  };
  const auto from_column = [&all = prepared.parts[part].terms](Index first) {
    return [&all, first](Index map, std::span<const Index> own, std::span<double> values) {
      all.pick(own, first + map, values);
    };
  };
  const TermLayout& terms = prepared.terms;
  const std::string name = prepared.fields[part].name();
  const std::string& units = prepared.fields[part].units;
  const bool is_of_anomalies = terms.cycle.terms() > 0 || !prepared.bands.empty();
  add({"mean", "mean removed from " + (is_of_anomalies ? "the anomalies of " + name : name), units},
      from(prepared.parts[part].means));
  add({"weight", "weight of the point", "1"}, from(prepared.parts[part].weights));
  if (terms.cycle.terms() > 0) {
    add({"climatology",
         (terms.cycle.is_harmonic() ? "harmonics of the annual cycle of " : "monthly mean of ") + name, units,
         cycle_dimensions(terms.cycle, prepared.side)},
        from_column(0));
  }
  for (const char* term : {"climatology", "trend", "scale"}) result.reserve(term + prepared.suffix(part));
  if (terms.has_trend) {
    const bool has_dates = prepared.sampling.samples().calendar.has_value();
    add({"trend",
         fmt::format("slope removed from {}, for each {}", name, has_dates ? "year" : "unit of time"),
         has_dates && !units.empty() ? fmt::format("({})/year", units) : ""},
        from_column(terms.trend_column()))
        .set("origin", ValueType::float64, {terms.trend_origin});
  }
  if (terms.has_scale)
    add({"scale", "standard deviation that " + name + " was divided by", units},
        from_column(terms.scale_column()));
}

void add_term_tables(const PreparedTerms& prepared, ResultFile& result) {
  if (prepared.terms.cycle.terms() > 0) add_cycle(prepared, result);
  for (Index part = 0; part < std::ssize(prepared.bands); ++part) add_band(prepared, part, result);
}

void pick_column(const linalg::TallMatrix& matrix, const methods::Part& part, Index column,
                 std::span<const Index> own, std::span<double> values) {
  pick_columns(matrix, part, column, own, {values.data(), std::ssize(own), 1, std::ssize(own)});
}

void pick_columns(const linalg::TallMatrix& matrix, const methods::Part& part, Index first,
                  std::span<const Index> own, linalg::View values) {
  if (part.first_row == 0) return matrix.pick(own, first, values);
  std::vector<Index> rows(own.size());
  std::ranges::transform(own, rows.begin(), [&](Index i) { return part.first_row + i; });
  matrix.pick(rows, first, values);
}

dataset::Timeline timeline_at(dataset::Timeline timeline, std::span<const Index> samples) {
  std::vector<dataset::Sample> kept;
  kept.reserve(samples.size());
  for (const Index sample : samples) kept.push_back(timeline.samples[sample]);
  timeline.samples = SharedVector(std::move(kept));
  return timeline;
}

std::vector<Dimension> cycle_dimensions(const cf::AnnualCycle& cycle, const std::string& side) {
  if (!cycle.is_harmonic()) return {{"month", 12}};
  if (cycle.times_of_day.empty()) return {{"harmonic_term", cf::harmonic_terms}};
  return {{"time_of_day" + side, cycle.groups()}, {"harmonic_term", cf::harmonic_terms}};
}

}  // namespace eofkit::results
