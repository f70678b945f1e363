#include "results/regression/regression_file.hpp"

#include <cmath>

#include "dataset/catalog/selected_variable.hpp"
#include "results/result_file.hpp"

namespace eofkit::results {
namespace {

void add_used_series(const Regression& regression, const Dimension& mode, ResultFile& result) {
  const HeldVariable names = held_labels("series_name", mode.name, regression.series_names);
  const Dimension length = {names.variable.dimensions[1], names.variable.shape[1]};
  result.add_table({"series_name", "name of the series", "", {mode, length}, ValueType::character},
                   names.values) = names.variable.attributes;

  linalg::Dense series = regression.pairing.series;
  for (Index j = 0; j < series.cols(); ++j)
    linalg::scale(series.col(j), 1 / methods::centre(series.col(j), regression.pairing.follows).deviation());
  result.add_series({"pc", "series, centred and with unit variance", "1", {mode}}, linalg::row_major(series))
      .set("_FillValue", ValueType::float64, {cf::default_real_fill});
}

Dimension add_lags(const Regression& regression, ResultFile& result) {
  Dimension lag = {"lag", regression.pairing.lags.size()};
  std::vector<double> lags;
  std::ranges::transform(offsets_of(regression.pairing.lags), std::back_inserter(lags), real);
  Attributes& attributes = result.add_table(
      {"lag", "steps by which the field follows the series", "1", {lag}, ValueType::int32}, std::move(lags));
  if (regression.samples.calendar)
    attributes.set("step", dataset::describe_duration(regression.samples.usual_step));
  return lag;
}

void add_summaries(const Regression& regression, const std::vector<Dimension>& dimensions,
                   ResultFile& result) {
  std::vector<double> pairs;
  std::vector<double> thresholds;
  std::vector<double> fractions;
  for (const methods::Discoveries& found : regression.discoveries) {
    pairs.push_back(real(std::ranges::count_if(regression.pairing.partners(std::ssize(pairs)),
                                               [](double value) { return !std::isnan(value); })));
    thresholds.push_back(found.threshold);
    fractions.push_back(found.fraction());
  }
  result.add_table({"samples", "number of pairs", "1", dimensions, ValueType::int32}, std::move(pairs));
  result.add_table({"p_threshold", "p-values up to this one are significant", "1", dimensions},
                   std::move(thresholds));
  result.add_table({"significant_fraction", "fraction of the tested points", "1", dimensions},
                   std::move(fractions));
}

void add_link_maps(const Regression& regression, const methods::LinkMaps& links,
                   const std::vector<Dimension>& dimensions, ResultFile& result) {
  const auto add = [&](Index which, const Output& output) {
    result.add_maps(0, output,
                    [&links, which](Index map, std::span<const Index> own, std::span<double> values) {
                      links.pick(which, map, own, values);
                    });
  };
  constexpr ValueType single = ValueType::float32;
  add(methods::link::slope,
      {"slope", "regression on one standard deviation of the series", regression.units, dimensions, single});
  add(methods::link::correlation, {"correlation", "correlation with the series", "1", dimensions, single});
  add(methods::link::effective_samples,
      {"effective_samples", "effective number of samples", "1", dimensions, single});
  add(methods::link::p_value, {"p_value", "two-sided p-value of the correlation", "1", dimensions});

  const auto pick_verdicts = [&](Index map, std::span<const Index> own, std::span<double> values) {
    links.pick(methods::link::p_value, map, own, values);
    const double threshold = regression.discoveries[map].threshold;
    for (double& value : values) value = value <= threshold ? 1 : 0;
  };
  Attributes& attributes = result.add_maps(
      0, {"significant", "significance at the false discovery rate alpha", "", dimensions, ValueType::int8},
      pick_verdicts);
  attributes.set("flag_values", ValueType::int8, {0, 1});
  attributes.set("flag_meanings", "not_significant significant");
}

/// The rows of a matrix may form a grid of their own.
std::vector<Index> places_in_file(const parallel::Communicator& comm, const dataset::Field& grid,
                                  std::vector<Index> places) {
  if (!grid.rows.form_a_grid()) return places;
  const dataset::SelectedVariable selected(grid);
  for (Index& place : places) place = selected.point_at(place);
  return MapAxes(grid, Naming({}), {}).places_of(comm, places);
}

}  // namespace

Index write_regression(const parallel::Communicator& comm, const io::StagedFile* file,
                       const Regression& regression, methods::LinkMaps& links, const Journal& journal) {
  Attributes attributes = regression.provenance;
  attributes.set("eofkit_regression_version", ValueType::int32, {regression_format_version});
  const std::string name = base_name(regression.source.variable.name);
  ResultFile result(regression.source, regression.samples,
                    fmt::format("Regression of {} on {}", name, base_name(attributes.text("series"))),
                    attributes);
  result.reserve("lag");
  std::vector dimensions = {result.add_numbered({"mode", regression.pairing.series.cols()}, "series number")};
  if (regression.has_lags) dimensions.push_back(add_lags(regression, result));
  add_used_series(regression, dimensions[0], result);
  add_summaries(regression, dimensions, result);
  result.add_grid(regression.grid, name, places_in_file(comm, regression.grid, links.take_places()));
  add_link_maps(regression, links, dimensions, result);
  return std::move(result).write(comm, file, journal);
}

}  // namespace eofkit::results
