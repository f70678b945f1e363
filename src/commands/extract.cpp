#include <cmath>

#include "analysis/explain.hpp"
#include "analysis/streaming/area_mean.hpp"
#include "analysis/streaming/place_series.hpp"
#include "eofkit/queries.hpp"
#include "io/arrow/arrow.hpp"
#include "results/modes/pc_file.hpp"
#include "results/series_file.hpp"
#include "runtime/command.hpp"
#include "runtime/run_context.hpp"

namespace eofkit {
namespace {

using dataset::Site;

struct ExtractSpec {
  spec::Run run;
  std::vector<Site> places;
  std::string stations;
  bool mean = false;
  spec::Weighting weights;
};

ExtractSpec parse_extract(const ExtractRequest& request) {
  ExtractSpec spec{.run = spec::parse_run("extract", extract_options(), request),
                   .stations = admit(request.stations),
                   .mean = request.mean};
  spec.run.require_output("series.csv");
  spec.run.refuse_output(
      {".html", ".json", ".txt", ".xlsx", ".zarr"},
      "series are written as CSV, Parquet or NetCDF. End the name in .csv, .parquet or .nc.");
  spec.run.keeps_to_box = request.mean;
  if (request.mean == (!request.places.empty() || !request.stations.empty()))
    throw input_error("ask either for places, with <at LAT,LON> or <stations FILE>, or for <mean true>.");
  if (!request.mean && request.weights != Weights::automatic)
    throw input_error("<weights> goes with <mean true>. Leave it out.");
  spec.weights = spec::parse(request.weights, request.weight_variable);
  for (const std::string& place : request.places) spec.places.push_back(dataset::parse_site(place));
  spec.run.other_inputs = {spec.stations, spec::file_of(spec.weights.variable)};
  return spec;
}

std::vector<Site> sites_of(const ExtractSpec& request) {
  std::vector<Site> sites = request.places;
  if (!request.stations.empty())
    std::ranges::move(dataset::read_sites(request.stations), std::back_inserter(sites));
  return sites;
}

/// The output, which rank 0 writes. Its members are collective.
class SeriesOutput {
 public:
  /// The dates, in the forms that are written.
  [[nodiscard]] static Footprint footprint(Index samples) { return {"dates", 100 * real(samples)}; }

  SeriesOutput(const runtime::RunContext& context, const results::SeriesSet& set) : context_(context) {
    const auto create = results::is_table_output(context.run().output) ? results::create_table_series
                                                                       : results::create_netcdf_series;
    on_root([&] { file_ = create(*context.output(), set); });
  }
  void write(Range samples, std::span<const double> rows) {
    on_root([&] { file_->write(samples, rows); });
  }
  void close() {
    on_root([&] { file_->close(); });
  }

 private:
  void on_root(const std::function<void()>& work) const {
    context_.comm().from_root([&] { about(context_.run().output, work); });
  }

  const runtime::RunContext& context_;
  std::unique_ptr<results::SeriesFile> file_;
};

runtime::MemoryPlan plan_extract(runtime::RunContext& context, const load::Survey& survey, Footprints parts,
                                 Index series) {
  context.journal().end_phase("open");
  if (io::has_parquet_suffix(context.run().output))
    parts.push_back({"row groups", results::parquet_series_bytes(survey.samples(), series)});
  parts.push_back(SeriesOutput::footprint(survey.samples()));
  return context.plan_memory(std::move(parts));
}

void finish_extract(runtime::RunContext& context, const load::Survey& survey, SeriesOutput& output) {
  context.journal().end_phase("read");
  output.close();
  results::Stats stats;
  runtime::add_counts(stats, survey.counts());
  context.finish(std::move(stats));
}

QueryResult extract_mean(runtime::RunContext& context, load::Survey& survey, Weights kind) {
  Journal& journal = context.journal();
  const dataset::Field& field = survey.field();
  const dataset::WeightRecipe weights =
      context.comm().from_root([&] { return dataset::choose_weights(field, kind, journal); });
  analysis::AreaMean area_mean(survey, context.machine().threads());
  const runtime::MemoryPlan memory = plan_extract(context, survey, area_mean.footprints(), 1);
  if (context.run().explain) return {analysis::explain_query(context.machine(), field, memory)};

  journal.info("Weights: {}.", weights.description);
  const std::vector<double> means = area_mean.run(memory, weights, journal);
  survey.check_values();
  if (std::ranges::all_of(means, [](double mean) { return std::isnan(mean); }))
    throw parallel::SharedError(
        input_error("{}: every selected value is missing or has no weight. Check the data and the selection.",
                    field.subject()));

  results::SeriesSet set{.field = field,
                         .provenance = runtime::provenance(context.run().command, field, journal)};
  set.provenance.set("weights", weights.description);
  SeriesOutput output(context, set);
  output.write({0, survey.samples()}, means);
  finish_extract(context, survey, output);
  return {fmt::format("{}: the mean of {} at {}\n", field.variable.name,
                      counted(field.selected_points, "point"), counted(survey.samples(), "sample"))};
}

QueryResult extract_places(runtime::RunContext& context, load::Survey& survey, std::span<const Site> sites) {
  const dataset::Field& field = survey.field();
  analysis::PlaceSeries series(survey, sites, context.machine().threads());
  results::SeriesSet set{field};
  Index columns = std::ssize(sites);
  const std::vector<bool> is_horizontal = dataset::HorizontalCells::horizontal_axes(field);
  for (Index axis = 0; axis < std::ssize(is_horizontal); ++axis) {
    if (!is_horizontal[axis]) columns *= field.kept_count(set.layer_axes.emplace_back(axis));
  }
  const runtime::MemoryPlan memory = plan_extract(context, survey, series.footprints(), columns);
  if (context.run().explain) return {analysis::explain_query(context.machine(), field, memory)};

  std::string description;
  for (const dataset::HorizontalCells::Cell& cell : series.find_cells(memory)) {
    const Site& site = sites[set.stations.size()];
    set.stations.push_back({site.name, cell.latitude, cell.longitude});
    description += fmt::format("{}: the cell at {}, {:.0f} km away\n", site.name,
                               dataset::place_name(cell.latitude, cell.longitude),
                               dataset::kilometres_between(site, cell));
  }
  set.provenance = runtime::provenance(context.run().command, field, context.journal());

  SeriesOutput output(context, set);
  series.read(memory, [&](Range samples, std::span<const double> rows) { output.write(samples, rows); });
  survey.check_values();
  finish_extract(context, survey, output);
  return {description};
}

QueryResult run_extract(const parallel::Communicator& comm, const ExtractSpec& request, Journal& journal) {
  runtime::RunContext context(comm, request.run, journal);
  const std::vector<Site> sites = comm.from_root([&] { return sites_of(request); });
  const dataset::Field field = context.open(request.weights.variable);
  const load::ColumnSource source(field);
  load::Survey survey(comm, context.machine().pool(), source, journal);
  return request.mean ? extract_mean(context, survey, request.weights.kind)
                      : extract_places(context, survey, sites);
}

}  // namespace

QueryResult extract(MPI_Comm comm, const ExtractRequest& request, const Observer& observer) {
  return runtime::run_command(comm, request, observer, parse_extract, run_extract);
}

}  // namespace eofkit
