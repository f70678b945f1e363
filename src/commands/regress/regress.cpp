#include <cmath>

#include "analysis/regression/regression_pass.hpp"
#include "analysis/regression/shared_times.hpp"
#include "commands/regress/regress_spec.hpp"
#include "commands/report.hpp"
#include "commands/steps_spec.hpp"
#include "linalg/kernels/kernels.hpp"
#include "parallel/resources.hpp"
#include "results/regression/regression_file.hpp"
#include "runtime/command.hpp"
#include "spec/shared_options.hpp"

namespace eofkit {
namespace {

using analysis::PreparedField;
using analysis::StoredSeries;
using commands::RegressSpec;
using methods::Pairing;

/// Throws an input error unless each map has pairs enough, over which its series varies.
Pairing pair_series(linalg::Dense values, const dataset::Timeline& samples, const RegressSpec& spec,
                    const StoredSeries& series, Journal& journal) {
  Pairing pairing{std::move(values), samples.adjacency(), spec.lags.value_or(Range{0, 1})};
  if (pairing.lags != Range{0, 1} && !samples.is_regular)
    throw input_error("<lags> needs evenly spaced steps. Even them out with <resample>.");
  for (Index map = 0; map < pairing.maps(); ++map) {
    const std::string& name = series.names[map / pairing.lags.size()];
    const Index lag = pairing.lags.begin + map % pairing.lags.size();
    std::vector<double> partners = pairing.partners(map);
    const methods::SeriesMoments moments = methods::centre(partners, pairing.follows);
    if (moments.count < methods::least_pairs && lag != 0)
      throw input_error(
          "at a lag of {}, {} has {} with the field, and a test needs 3. No pair crosses a hole, or the gap "
          "between two seasons or members. Choose shorter <lags>.",
          lag, name, counted(moments.count, "pair"));
    if (moments.count < methods::least_pairs)
      throw input_error(
          "{}: {} has {} in common with the field, and a test needs 3. Choose with <series-name>.",
          series.path, name, counted(moments.count, "value"));
    if (!(moments.squares > 0))
      throw input_error(
          "{}: {} is constant over the times that it shares with the field. Choose others with "
          "<series-name>.",
          series.path, name);
    if (lag == 0 && moments.count < pairing.samples())
      journal.notice("{} lacks {} of the {}. Its maps leave those out.", name,
                     pairing.samples() - moments.count, counted(pairing.samples(), "sample"));
  }
  return pairing;
}

/// Says where the p-values do not mean what they seem to.
void qualify_tests(const StoredSeries& series, const analysis::Pipeline& pipeline, Journal& journal) {
  if (series.record.is_made_from(pipeline.fields()[0].source))
    journal.notice(
        "Going by the names, the series were made from this same field. If so, the p-values do not hold: "
        "chance alone links a series with the points that it was fitted to.");
  if (pipeline.preparation().gaps == Gaps::iterate)
    journal.notice(
        "Values that are filled from the modes count as data, so p-values at gaps can be too small. "
        "<gaps keep> tests the real values alone.");
}

Attributes regression_provenance(const RegressSpec& spec, const StoredSeries& series,
                                 const PreparedField& field) {
  Attributes attributes = field.provenance();
  attributes.set("series", series.path);
  if (!series.record.command.empty()) attributes.set("series_command", series.record.command);
  attributes.set("alpha", ValueType::float64, {spec.request.alpha});
  for (const Option<Preparation>& option : spec::preparation_options().options) {
    const std::vector<std::string> values = spec::shown_values(option, spec.request.preparation);
    std::string name = option.name;
    std::ranges::replace(name, '-', '_');
    if (values != option.get({}) || name == "anomaly") attributes.set(name, join(values));
  }
  return attributes;
}

/// A line for each series, with the lag at which most points are significant.
std::string describe_findings(const RegressResult& result, const RegressSpec& spec) {
  const Range lags = spec.lags.value_or(Range{0, 1});
  std::string text = fmt::format(" mode  significant{}  series\n", spec.lags ? "  at lag" : "");
  for (Index j = 0; j < std::ssize(result.series_names); ++j) {
    const auto own = std::span(result.significant_fractions).subspan(j * lags.size(), lags.size());
    const Index best = std::ranges::max_element(own) - own.begin();
    const std::string lag = own[best] > 0 ? std::to_string(lags.begin + best) : "";
    text += fmt::format("{:5}{:12.1f}%{}  {}\n", j + 1, 100 * own[best],
                        spec.lags ? fmt::format("{:>8}", lag) : "", result.series_names[j]);
  }
  return text;
}

/// Collective. From the prepared field to the committed output.
RegressResult regress_prepared(PreparedField& field, const RegressSpec& spec, const StoredSeries& series,
                               const analysis::SharedTimes& times) {
  runtime::RunContext& context = field.context();
  const parallel::Communicator& comm = context.comm();
  Journal& journal = context.journal();
  const analysis::Pipeline& pipeline = field.pipeline();
  const dataset::Timeline& samples = pipeline.sampling().samples();
  const Pairing pairing =
      comm.agree([&] { return pair_series(times.series_at(samples), samples, spec, series, journal); });
  qualify_tests(series, pipeline, journal);
  const Footprints report = {commands::prepare_for_report(context, spec.request.report, pipeline)};
  const Index points = field.source(0).points();
  RegressResult result{
      fmt::format("{}: {} at {}, on {} series{}\n", pipeline.fields()[0].name(),
                  counted(pairing.samples(), "sample"), counted(points, "point"), pairing.series.cols(),
                  spec.lags ? " at " + counted(pairing.lags.size(), "lag") : ""),
      series.names};
  if (spec.run.explain) {
    result.description += analysis::explain_regression(field, pairing, report);
    return result;
  }
  comm.from_root(
      [&] { context.output()->check_room(results::regression_bytes_per_value * pairing.maps() * points); });
  journal.end_phase("open");

  const analysis::FieldLinks links = analysis::regress_field(field, pairing, report);
  if (field.filled_values > 0 && pipeline.preparation().gaps == Gaps::mean && !pipeline.preparation().filter)
    journal.notice(
        "Filled gaps hide some of a point's memory, so its p-value is too small if it has many. <gaps keep> "
        "allows for them.");
  parallel::release_free_memory();
  journal.end_phase("read");
  const std::vector<methods::Discoveries> discoveries =
      find_discoveries(comm, *links.maps, spec.request.alpha);
  for (const methods::Discoveries& found : discoveries)
    result.significant_fractions.push_back(found.fraction());
  result.description += describe_findings(result, spec);
  journal.end_phase("solve");

  results::Stats stats;
  stats.add("instruction_set", linalg::instruction_set());
  stats.add("samples", pairing.samples());
  stats.add("maps", pairing.maps());
  stats.add("read_as", links.was_streamed ? "stream" : "series");
  stats.add_count("scratch_bytes", links.maps->scratch_bytes());
  const results::Regression regression{pipeline.fields()[0].source,
                                       samples,
                                       field.source(0).field(),
                                       field.written(0).variable.attributes.text("units"),
                                       pairing,
                                       series.names,
                                       spec.lags.has_value(),
                                       discoveries,
                                       regression_provenance(spec, series, field)};
  stats.add("writing_ranks",
            results::write_regression(comm, context.output(), regression, *links.maps, journal));
  field.commit(std::move(stats));
  return result;
}

/// Collective. All but the report.
RegressResult regress_on_series(const parallel::Communicator& comm, const RegressSpec& given,
                                Journal& journal) {
  const std::string scratch = given.run.budget.scratch.empty() ? "." : given.run.budget.scratch;
  const StoredSeries series =
      analysis::read_series(comm, given.request.series, given.run.input, scratch, journal);
  RegressSpec spec;
  spec::Preparation preparation = comm.agree([&] {
    RegressRequest request = given.request;
    request.preparation =
        commands::with_recorded_steps(request, about(series.path, [&] { return series.record.steps(); }));
    spec = commands::parse_regress(request);
    return commands::parse_steps(request.preparation, spec.run);
  });
  if (preparation.anomaly == Anomaly::none)
    preparation.anomaly = Anomaly::mean;  // A regression centres anyway.
  if (const std::string taken =
          commands::describe_changes(spec.request.preparation, given.request.preparation);
      !taken.empty())
    journal.info("As {} records, the field is prepared with {}. <without> leaves a step out.", series.path,
                 taken);

  runtime::RunContext context(comm, spec.run, journal);
  analysis::TransformedFields fields =
      analysis::open_transformed(context, context.run().input, preparation, {}, false, journal);
  const analysis::SharedTimes times =
      comm.agree([&] { return analysis::SharedTimes(series, fields, preparation, journal); });
  // Only reading shows the steps that have no value, and without those the preparation is another.
  for (load::ReadReport reading;;) {
    PreparedField field(context, fields, preparation);
    field.stops_at_empty_steps = true;
    field.reading = reading;
    try {
      return regress_prepared(field, spec, series, times);
    } catch (const analysis::EmptySteps& empty) {
      analysis::drop_empty_steps(fields, field.pipeline().sampling().steps(), empty.step_has_value, journal);
      reading = field.reading;
    }
  }
}

RegressResult run_regress(const parallel::Communicator& comm, const RegressSpec& spec, Journal& journal) {
  RegressResult result = regress_on_series(comm, spec, journal);
  commands::report_afterwards(comm, spec.run, spec.request.report, {},
                              "the regression is saved, but not its report", journal);
  return result;
}

}  // namespace

RegressResult regress(MPI_Comm comm, const RegressRequest& request, const Observer& observer) {
  return runtime::run_command(comm, request, observer, commands::parse_regress, run_regress);
}

}  // namespace eofkit
