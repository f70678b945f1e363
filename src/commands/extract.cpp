#include <cmath>
#include <filesystem>

#include "analysis/explain.hpp"
#include "eofkit/queries.hpp"
#include "io/writer.hpp"
#include "load/queries/nearest.hpp"
#include "load/queries/region_mean.hpp"
#include "results/modes/pc_file.hpp"
#include "results/series_file.hpp"
#include "runtime/command.hpp"
#include "runtime/run_context.hpp"
#include "spec/option_table.hpp"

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
                   .stations = request.stations,
                   .mean = request.mean};
  spec.run.require_output("series.csv");
  spec.run.refuse_output({".html", ".json", ".txt", ".xlsx", ".zarr"},
                         "series are written as CSV or NetCDF. End the name in .csv or .nc.");
  if (request.mean == (!request.places.empty() || !request.stations.empty()))
    throw input_error("ask either for places, with <at LAT,LON> or <stations FILE>, or for <mean true>.");
  if (!request.mean && request.weights != Weights::automatic)
    throw input_error("<weights> goes with <mean true>. Leave it out.");
  spec.weights = spec::parse(request.weights, request.weight_variable);
  for (const std::string& place : request.places) spec.places.push_back(dataset::parse_site(place));
  spec.run.other_inputs = {request.stations, spec::file_of(spec.weights.variable)};
  return spec;
}

std::vector<Site> sites_of(const ExtractSpec& request) {
  std::vector<Site> sites = request.places;
  if (!request.stations.empty())
    std::ranges::move(dataset::read_sites(request.stations), std::back_inserter(sites));
  return sites;
}

class ExtractJob {
 public:
  ExtractJob(const parallel::Communicator& comm, const ExtractSpec& request, Journal& journal)
      : comm_(comm),
        request_(request),
        journal_(journal),
        context_(comm, request.run, journal),
        sites_(comm.from_root([&] { return sites_of(request); })),
        field_(context_.open(request.weights.variable)),
        selected_(field_),
        samples_(std::ssize(field_.timeline.samples)) {}

  QueryResult run() {
    if (request_.mean)
      weights_ =
          comm_.from_root([&] { return dataset::choose_weights(field_, request_.weights.kind, journal_); });
    if (!request_.mean) layers_ = comm_.agree([&] { return dataset::Surface::layer_offsets(selected_); });
    journal_.end_phase("open");

    runtime::Machine& machine = context_.machine();
    const double per_thread = load::part_reader_bytes(selected_) + 16 * real(samples_);
    const double per_rank =
        load::open_files_bytes(std::ssize(field_.files)) + 100 * real(samples_);  // With the output's dates.
    const double work = least_work_bytes();
    const Index spare = machine.spare();
    machine.require_memory(per_rank + per_thread + work, spare);
    if (request_.run.explain)
      return {analysis::explain_query(machine, field_, per_rank + per_thread + work, spare)};

    const int threads = machine.affordable_threads(real(spare) - per_rank - work, per_thread);
    const double room = real(spare) - per_rank - threads * per_thread;
    load::Survey survey(comm_, machine.pool(), threads, selected_, journal_);
    const std::string description = request_.mean ? write_mean(survey, room) : write_stations(survey, room);
    journal_.end_phase("read");
    on_file([&] { file_->close(); });
    results::Stats stats;
    runtime::add_counts(stats, survey.counts());
    context_.finish(std::move(stats));
    return {description};
  }

 private:
  /// A value is held as read, as summed over the ranks, and as written.
  static constexpr double bytes_per_value = 24;
  /// A series has a place, a name, and its entries in the lists of what to read.
  static constexpr double bytes_per_series = 300;

  [[nodiscard]] Index series_count() const { return std::ssize(sites_) * std::ssize(layers_); }

  /// The fewest samples that can be written at once without reading a chunk twice.
  [[nodiscard]] Index least_batch() const {
    return field_.member_dimensions.empty()
               ? std::min(samples_, selected_.grain()[field_.sample_axis.position])
               : samples_;
  }

  [[nodiscard]] double least_work_bytes() const {
    if (request_.mean)
      return load::bytes_per_weight * real(volume(load::blocks_of(selected_).largest())) + 16.0 * mebibyte;
    const Index batch = field_.member_dimensions.empty() ? 1 : samples_;
    return std::max(dataset::Surface::bytes(selected_) + load::search_bytes,
                    real(series_count()) * (bytes_per_series + bytes_per_value * real(batch))) +
           bytes_per_series * real(std::ssize(sites_));
  }

  std::string write_mean(load::Survey& survey, double room) {
    journal_.info("Weights: {}.", weights_.description);
    const double most_points = std::min(room - 16.0 * mebibyte, 128.0 * mebibyte) / load::bytes_per_weight;
    const std::vector<double> means =
        load::region_mean(survey, weights_, static_cast<Index>(most_points), journal_);
    survey.check_values();
    if (std::ranges::all_of(means, [](double mean) { return std::isnan(mean); }))
      throw parallel::SharedError(input_error(
          "{}: every selected value is missing or has no weight. Check the data and the selection.",
          field_.subject()));
    open_file({field_});
    on_file([&] { file_->write({0, samples_}, means); });
    return fmt::format("{}: the mean of {} at {}\n", field_.variable.name,
                       counted(field_.selected_points, "point"), counted(samples_, "sample"));
  }

  std::string write_stations(load::Survey& survey, double room) {
    const std::vector<dataset::Surface::Cell> cells = load::nearest_valid_cells(survey, sites_);
    parallel::release_free_memory();
    results::SeriesSet set{field_};
    const std::vector<bool> is_horizontal = dataset::Surface::horizontal_axes(field_);
    for (Index axis = 0; axis < std::ssize(is_horizontal); ++axis) {
      if (!is_horizontal[axis]) set.layer_axes.push_back(axis);
    }
    std::vector<Index> places;
    std::string description;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      set.stations.push_back({sites_[i].name, cells[i].latitude, cells[i].longitude});
      for (const Index layer : layers_) places.push_back(cells[i].place + layer);
      description += fmt::format("{}: the cell at {}, {:.0f} km away\n", sites_[i].name,
                                 dataset::place_name(cells[i].latitude, cells[i].longitude),
                                 dataset::kilometres_between(sites_[i], cells[i]));
    }
    open_file(std::move(set));

    const Index width = series_count();
    const auto affordable =
        static_cast<Index>(std::max(1.0, (room / real(width) - bytes_per_series) / bytes_per_value));
    const Index batch = !field_.member_dimensions.empty() ? samples_
                        : affordable < least_batch()      ? affordable
                                                          : affordable - affordable % least_batch();
    for (Index first = 0; first < samples_; first += batch) {
      const Range samples = intersect({first, first + batch}, {0, samples_});
      std::vector<double> rows(samples.size() * width);
      survey.read_at(places, samples, [&](Index i, Index sample, double value) {
        rows[(sample - first) * width + i] = value;
      });
      comm_.sum_to_root(rows);  // Each value was read by one rank, and is 0 on the others.
      on_file([&] { file_->write(samples, rows); });
    }
    survey.check_values();
    return description;
  }

  void open_file(results::SeriesSet set) {
    set.provenance = runtime::provenance(request_.run.command, field_, journal_);
    if (request_.mean) set.provenance.set("weights", weights_.description);
    const auto create = results::has_csv_suffix(request_.run.output) ? results::create_csv_series
                                                                     : results::create_netcdf_series;
    on_file([&] { file_ = create(*context_.output(), set); });
  }

  void on_file(const std::function<void()>& work) const {
    comm_.from_root([&] { about(request_.run.output, work); });
  }

  const parallel::Communicator& comm_;
  const ExtractSpec& request_;
  Journal& journal_;
  runtime::RunContext context_;
  std::vector<Site> sites_;
  dataset::Field field_;
  dataset::SelectedVariable selected_;
  Index samples_;
  dataset::WeightRecipe weights_;
  std::vector<Index> layers_;
  std::unique_ptr<results::SeriesFile> file_;  ///< On rank 0.
};

QueryResult run_extract(const parallel::Communicator& comm, const ExtractSpec& request, Journal& journal) {
  return ExtractJob(comm, request, journal).run();
}

}  // namespace

QueryResult extract(MPI_Comm comm, const ExtractRequest& request, const Observer& observer) {
  return runtime::run_command(comm, request, observer, parse_extract, run_extract);
}

}  // namespace eofkit
