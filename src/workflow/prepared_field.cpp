#include "workflow/prepared_field.hpp"

#include <cmath>

#include "core/text.hpp"
#include "dataset/point_weights.hpp"
#include "prepare/series.hpp"
#include "solve/driver.hpp"

namespace eofkit::workflow {
namespace {

using dataset::Field;
using dataset::Sample;

std::vector<Sample> samples_with_values(const Field& field, std::span<const Index> column_has_value,
                                        Journal& journal) {
  std::vector<Sample> used;
  std::vector<Sample> empty;
  for (const Sample& sample : field.timeline.samples)
    (column_has_value[sample.column] != 0 ? used : empty).push_back(sample);
  if (used.empty()) {
    throw input_error(
        "{}: every {}value is missing. Check the data, and its _FillValue, missing_value and valid range.",
        field.subject(), field.selected_points < volume(field.grid.shape()) ? "selected " : "");
  }
  if (used.size() == 1) {
    throw input_error("{}: only {} has valid values, and EOFs need two samples or more. Add more data.",
                      field.subject(), field.timeline.describe(used[0]));
  }
  if (!empty.empty()) {
    journal.notice(fmt::format("Dropped {} with no valid point{} {} in {}.",
                               counted(std::ssize(empty), "sample"), empty.size() > 1 ? ", the first" : ":",
                               field.timeline.describe(empty[0]), field.files[empty[0].file].path));
  }
  return used;
}

prepare::Recipe recipe_for(const Field& field, std::span<const Sample> samples, const EofRequest& request) {
  const double fraction = request.gaps == Gaps::mean ? request.min_valid : 1;
  prepare::Recipe recipe{
      .least_valid = static_cast<Index>(std::ceil(fraction * real(std::ssize(samples)) - 1e-9)),
      .remove_mean = request.anomaly == Anomaly::mean};
  for (const Sample& sample : samples)
    recipe.add_sample(sample.column, field.files[sample.file].encoding.packing);
  return recipe;
}

/// Turns what preparation found, over all ranks, into errors and notices.
void judge(const prepare::Record& record, Index kept_points, const Field& field,
           std::span<const Sample> samples, const EofRequest& request, Journal& journal) {
  const auto file_of = [&](Index sample) { return field.files[samples[sample].file].path; };
  // A field that is huge throughout, such as heat content in joules, has no such gap between its magnitudes.
  if (std::isfinite(record.least_suspect) && record.largest_ordinary > 0 &&
      std::abs(record.least_suspect) > 1e5 * record.largest_ordinary) {
    const std::string value = field.fits_float32()
                                  ? fmt::format("{}", static_cast<float>(record.least_suspect))
                                  : fmt::format("{}", record.least_suspect);
    throw input_error(
        "{}: {} holds {} among ordinary values, which looks like a fill value that is not declared. Mask it "
        "with --missing={}",
        file_of(record.suspect_sample), field.variable.name, value, value);
  }
  if (request.gaps == Gaps::error && record.first_gap_point != prepare::Record::nowhere) {
    throw input_error(
        "{}: {} has a gap at {} on {}, and --gaps error allows none. Use --gaps mean or --gaps drop.",
        file_of(record.first_gap_sample), field.variable.name,
        field.grid.describe_point(record.first_gap_point),
        field.timeline.describe(samples[record.first_gap_sample]));
  }
  const std::string enough = request.gaps == Gaps::mean
                                 ? fmt::format("at least {:g}% of the samples", 100 * request.min_valid)
                                 : "every sample";
  if (kept_points == 0) {
    throw input_error("{}: no point is valid in {}. Use --gaps mean with a lower --min-valid.",
                      field.subject(), enough);
  }
  if (record.varying_points == 0) {
    throw input_error(
        "{} is constant in time at every point, so it has no variance and no EOFs. Check the variable (-v) "
        "and the sample axis (--time-dim).",
        field.subject());
  }
  if (record.dropped_points > 0) {
    journal.notice(fmt::format("Dropped {} with gaps, keeping those valid in {}.",
                               counted(record.dropped_points, "point"), enough));
  }
  if (record.filled_values > 0) {
    journal.notice(
        fmt::format("Filled {} at {} with each point's mean ({:.2g}% of the values).",
                    counted(record.filled_values, "gap"), counted(record.filled_points, "point"),
                    100 * real(record.filled_values) / real(kept_points) / real(std::ssize(samples))));
  }
}

}  // namespace

template <class Value>
PreparedField<Value> read_and_prepare(Machine& machine, const Field& field,
                                      const dataset::WeightRecipe& weights, const EofRequest& request,
                                      Journal& journal) {
  const parallel::Communicator& comm = machine.comm;
  read::Loaded<Value> loaded =
      read::load<Value>(comm, machine.pool, field, machine.resources.memory, journal);
  PreparedField<Value> result{.rows = std::move(loaded.rows), .report = loaded.report};
  std::vector<Index>& points = result.rows.points;

  journal.progress("preparing");
  prepare::Prepared prepared = comm.agree([&] {
    result.samples = samples_with_values(field, loaded.column_has_value, journal);
    return prepare::prepare_series(machine.pool, recipe_for(field, result.samples, request), points,
                                   result.rows.series);
  });
  prepare::Record record;
  for (const prepare::Record& part : comm.all_gather(prepared.record)) record.merge(part);
  const Index valid_points = comm.sum(std::ssize(points));
  prepare::drop_rows(field.halos.repeats(comm, field.grid.shape(), points, prepared.squares), prepared,
                     points, result.rows.series);
  const Index kept_points = comm.sum(std::ssize(points));
  if (kept_points < valid_points) {
    journal.notice(
        fmt::format("Left out {} that the grid repeats, as in a halo, so that each cell counts once.",
                    counted(valid_points - kept_points, "point")));
  }
  comm.from_root([&] { judge(record, kept_points, field, result.samples, request, journal); });

  result.means = std::move(prepared.means);
  result.weights = dataset::weights_at(comm, field, weights, points);
  result.squared_norm = comm.sum(linalg::dot(result.weights, prepared.squares));
  comm.from_root([&] {
    if (solve::is_workable(result.squared_norm)) return;
    if (result.squared_norm == 0 && weights.kind != Weights::none) {
      throw input_error("{} has no variance where its weights are above zero. Try --weights none.",
                        field.subject());
    }
    throw input_error("{}: its sum of squares, {:g}, is too extreme to work with. Convert it to other units.",
                      field.subject(), result.squared_norm);
  });
  journal.info(fmt::format("Using {} of {} and {}, held as float{} ({}).", kept_points,
                           counted(field.selected_points, "point"),
                           counted(std::ssize(result.samples), "sample"), 8 * sizeof(Value),
                           byte_size(real(kept_points) * real(field.columns() * bytes_of<Value>))));
  journal.end_phase("prepare");
  return result;
}

template PreparedField<float> read_and_prepare(Machine&, const Field&, const dataset::WeightRecipe&,
                                               const EofRequest&, Journal&);
template PreparedField<double> read_and_prepare(Machine&, const Field&, const dataset::WeightRecipe&,
                                                const EofRequest&, Journal&);

}  // namespace eofkit::workflow
