#include <cmath>

#include "analysis/explain.hpp"
#include "analysis/prepared/prepared_places.hpp"
#include "analysis/prepared/sheet_queries.hpp"
#include "analysis/streaming/area_mean.hpp"
#include "analysis/streaming/place_series.hpp"
#include "commands/steps_spec.hpp"
#include "eofkit/options.hpp"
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
  std::optional<spec::Preparation> preparation;
};

ExtractSpec parse_extract(const ExtractRequest& request) {
  ExtractSpec spec{.run = spec::parse_run("extract", extract_options(), request),
                   .stations = admit(request.stations),
                   .mean = request.mean};
  spec.run.require_output("series.csv");
  spec.run.refuse_output(
      {".html", ".json", ".txt", ".xlsx", ".zarr"},
      "series are written as CSV, Parquet or NetCDF. End the name in .csv, .parquet or .nc.");
  if (request.mean == (!request.places.empty() || !request.stations.empty()))
    throw input_error("ask either for places, with <at LAT,LON> or <stations FILE>, or for <mean true>.");
  if (!request.mean && request.weights != Weights::automatic)
    throw input_error("<weights> goes with <mean true>. Leave it out.");
  spec.weights = spec::parse(request.weights, request.weight_variable);
  for (const std::string& place : request.places) spec.places.push_back(dataset::parse_site(place));
  spec.run.other_inputs = {spec.stations, spec::file_of(spec.weights.variable)};
  spec.run.keeps_to_box = true;
  spec.preparation = commands::parse_any_steps(request.preparation, spec.run);
  spec.run.keeps_to_box &= request.mean;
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

/// What the output holds.
Footprints series_footprints(const analysis::PreparedField& prepared, Index series) {
  const Index samples = std::ssize(prepared.written(0).timeline.samples);
  Footprints parts = {SeriesOutput::footprint(samples)};
  if (io::has_parquet_suffix(prepared.context().run().output))
    parts.push_back({"row groups", results::parquet_series_bytes(samples, series)});
  return parts;
}

runtime::MemoryPlan plan_extract(const analysis::PreparedField& prepared, Footprints parts, Index series) {
  append(parts, series_footprints(prepared, series));
  return prepared.context().plan_memory(std::move(parts));
}

void finish_extract(const analysis::PreparedField& prepared, SeriesOutput& output) {
  prepared.context().journal().end_phase("read");
  output.close();
  prepared.commit();
}

QueryResult extract_mean(analysis::PreparedField& prepared, Weights kind) {
  runtime::RunContext& context = prepared.context();
  runtime::Machine& machine = context.machine();
  Journal& journal = context.journal();
  const dataset::Field& field = prepared.written(0);
  const dataset::WeightRecipe weights = context.comm().from_root(
      [&] { return dataset::choose_weights(prepared.source(0).field(), kind, journal); });
  if (!context.run().explain) journal.info("Weights: {}.", weights.description);
  journal.end_phase("open");

  std::vector<double> means;
  if (prepared.is_of_maps()) {
    load::Survey survey(context.comm(), machine.pool(), prepared.source(0), journal);
    analysis::AreaMean area_mean(survey, machine.threads());
    const runtime::MemoryPlan memory = plan_extract(prepared, area_mean.footprints(), 1);
    if (context.run().explain) return {analysis::explain_query(machine, prepared.source(0), memory)};
    if (prepared.read(survey, [&] { means = area_mean.run(memory, weights, journal); }) &&
        !prepared.finish(survey))
      prepared.refuse_empty(0);
  }
  if (!prepared.is_of_maps()) {  // That pass may have found as much.
    analysis::SheetUse use = analysis::use_for_mean(prepared);
    append(use.parts, series_footprints(prepared, 1));
    analysis::SheetPass pass(prepared, 0, std::move(use));
    if (context.run().explain) return {pass.explain()};
    means = analysis::mean_of_sheets(prepared, pass, weights);
  }
  if (std::ranges::all_of(means, [](double mean) { return std::isnan(mean); }))
    throw parallel::SharedError(
        input_error("{}: every selected value is missing or has no weight. Check the data and the selection.",
                    prepared.source(0).source().subject()));

  results::SeriesSet set{.field = field, .provenance = prepared.provenance()};
  set.provenance.set("weights", weights.description);
  SeriesOutput output(context, set);
  output.write({0, std::ssize(means)}, means);
  finish_extract(prepared, output);
  return {fmt::format("{}: the mean of {} at {}\n", field.variable.name,
                      counted(field.selected_points, "point"), counted(std::ssize(means), "sample"))};
}

/// Gives the set its stations, and returns a line for each.
std::string add_stations(std::span<const Site> sites, std::span<const dataset::HorizontalCells::Cell> cells,
                         results::SeriesSet& set) {
  std::string description;
  for (const dataset::HorizontalCells::Cell& cell : cells) {
    const Site& site = sites[set.stations.size()];
    set.stations.push_back({site.name, cell.latitude, cell.longitude});
    description += fmt::format("{}: the cell at {}, {:.0f} km away\n", site.name,
                               dataset::place_name(cell.latitude, cell.longitude),
                               dataset::kilometres_between(site, cell));
  }
  return description;
}

QueryResult extract_places(analysis::PreparedField& prepared, std::span<const Site> sites, bool has_steps) {
  runtime::RunContext& context = prepared.context();
  const dataset::Field& field = prepared.written(0);
  results::SeriesSet set{field};
  Index columns = std::ssize(sites);
  const std::vector<bool> is_horizontal =
      context.comm().agree([&] { return dataset::HorizontalCells::horizontal_axes(field); });
  for (Index axis = 0; axis < std::ssize(is_horizontal); ++axis) {
    if (!is_horizontal[axis]) columns *= field.kept_count(set.layer_axes.emplace_back(axis));
  }
  context.journal().end_phase("open");

  std::string description;
  std::optional<SeriesOutput> output;
  const auto create_output = [&](std::span<const dataset::HorizontalCells::Cell> cells) {
    description = add_stations(sites, cells, set);
    set.provenance = prepared.provenance();
    output.emplace(context, set);
  };
  const auto write = [&](Range samples, std::span<const double> rows) { output->write(samples, rows); };
  if (has_steps) {
    analysis::PreparedPlaces series(prepared, sites, series_footprints(prepared, columns));
    if (context.run().explain) return {series.explain()};
    create_output(series.find_cells());
    series.read(write);
  } else {
    load::Survey survey(context.comm(), context.machine().pool(), prepared.source(0), context.journal());
    analysis::PlaceSeries series(survey, sites, context.machine().threads());
    const runtime::MemoryPlan memory = plan_extract(prepared, series.footprints(), columns);
    if (context.run().explain)
      return {analysis::explain_query(context.machine(), prepared.source(0), memory)};
    create_output(series.find_cells(memory));
    series.read(memory, write);
    prepared.finish(survey);
  }
  finish_extract(prepared, output.value());
  return {description};
}

QueryResult run_extract(const parallel::Communicator& comm, const ExtractSpec& request, Journal& journal) {
  runtime::RunContext context(comm, request.run, journal);
  const std::vector<Site> sites = comm.from_root([&] { return sites_of(request); });
  analysis::PreparedField prepared(context, request.preparation, request.weights.variable);
  return request.mean ? extract_mean(prepared, request.weights.kind)
                      : extract_places(prepared, sites, request.preparation.has_value());
}

}  // namespace

QueryResult extract(MPI_Comm comm, const ExtractRequest& request, const Observer& observer) {
  return runtime::run_command(comm, request, observer, parse_extract, run_extract);
}

}  // namespace eofkit
