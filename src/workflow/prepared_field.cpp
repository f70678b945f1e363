#include "workflow/prepared_field.hpp"

#include <cmath>

#include "core/text.hpp"
#include "dataset/point_weights.hpp"
#include "matrix/streamed_rows.hpp"
#include "prepare/series.hpp"
#include "read/probe.hpp"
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

/// Collective. Settles where the overflow goes, and makes sure of the room for it before the long read.
template <class Value>
read::Allowance allowance_for(const Machine& machine, const Field& field, const plan::Tiling& tiling,
                              const EofPlan& plan) {
  const double patterns = plan.patterns_fit ? 0 : plan.patterns;
  const bool has_room = machine.has_scratch_room(plan.overflow + patterns);
  const bool in_source = streams_from_source(plan, field) || (plan.has_whole_series && !has_room);
  double valid = 1;
  if (!has_room) {  // It may still fit without its land.
    read::OpenArrays arrays(field);
    read::TileReader<Value> reader(arrays);
    valid = std::min(1.0, read::least_valid_fraction(machine.comm(), tiling, reader));
  }
  const double overflow = in_source ? 0 : std::max(0.0, plan.overflow - (1 - valid) * plan.matrix);
  machine.require_scratch(overflow + valid * patterns);
  return {static_cast<int>(plan.reading_threads), plan.resident_rows_bytes, plan.most_rows, plan.band_rows,
          in_source ? "" : machine.scratch()};
}

template <class Value>
std::vector<Value*> rows_at(Value* first, Index count, Index stride) {
  std::vector<Value*> rows(count);
  for (Index i = 0; i < count; ++i) rows[i] = first + i * stride;
  return rows;
}

/// Prepares the rows in memory, and then the overflow band by band.
template <class Value>
prepare::Record prepare_all(parallel::ThreadPool& pool, const prepare::Recipe& recipe,
                            read::Loaded<Value>& loaded, Index columns, Index band_rows,
                            std::span<double> means, std::span<double> squares, const Journal& journal) {
  const std::span<const Index> points = loaded.rows.points;
  prepare::Record record =
      prepare::prepare_series<Value>(pool, recipe, points, loaded.rows.series, means, squares);
  if (!loaded.overflow) return record;
  const Index slots = loaded.overflow->size();
  const PageBuffer buffer(band_rows * columns * bytes_of<Value>);
  for (Index first = 0; first < slots; first += band_rows) {
    journal.progress("preparing", real(first) / real(slots));
    const Range band = intersect({first, first + band_rows}, {0, slots});
    const Index row = std::ssize(loaded.rows.series) + first;
    loaded.overflow->fetch(band, buffer.data<Value>());
    record.merge(prepare::prepare_series<Value>(pool, recipe, points.subspan(row),
                                                rows_at(buffer.data<Value>(), band.size(), columns),
                                                means.subspan(row), squares.subspan(row)));
    if (loaded.overflow->is_writable()) loaded.overflow->replace(band, buffer.data<Value>());
  }
  return record;
}

/// Rows that stayed in the source are prepared again each time that they are fetched.
template <class Value>
matrix::Shelf<Value> shelf_of(std::shared_ptr<read::Overflow<Value>> overflow, std::vector<bool> is_used,
                              prepare::Recipe recipe, Index columns) {
  return {std::move(is_used), columns,
          [overflow = std::move(overflow), recipe = std::move(recipe), columns](Range slots, Value* rows) {
            overflow->fetch(slots, rows);
            if (overflow->is_writable()) return;
            parallel::ThreadPool alone(1);
            std::vector<double> unused(slots.size());
            prepare::prepare_series<Value>(alone, recipe, offsets_of(slots),
                                           rows_at(rows, slots.size(), columns), unused, unused);
          }};
}

/// Keeps the items whose flags are set. There may be more flags than items.
template <class Item>
void keep_flagged(std::vector<Item>& items, const std::vector<bool>& is_kept) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (is_kept[i]) items[kept++] = items[i];
  }
  items.resize(kept);
}

/// Collective. Drops the points that preparation dropped and those that the grid repeats, and returns a flag
/// for each point that there was.
std::vector<bool> keep_points(const parallel::Communicator& comm, const Field& field,
                              std::vector<Index>& points, std::vector<double>& squares, Journal& journal) {
  std::vector<bool> is_kept(points.size());
  for (std::size_t i = 0; i < points.size(); ++i) is_kept[i] = squares[i] >= 0;
  keep_flagged(points, is_kept);
  keep_flagged(squares, is_kept);

  std::vector<bool> is_first = field.halos.repeats(comm, field.grid.shape(), points, squares);
  const Index repeats = comm.sum<Index>(std::count(is_first.begin(), is_first.end(), true));
  if (repeats == 0) return is_kept;
  journal.notice(
      fmt::format("Left out {} that the grid repeats, as in a halo, so that each cell counts once.",
                  counted(repeats, "point")));
  is_first.flip();
  keep_flagged(points, is_first);
  keep_flagged(squares, is_first);
  auto next = is_first.begin();
  for (auto flag : is_kept) flag = flag && *next++;
  return is_kept;
}

}  // namespace

template <class Value>
PreparedField<Value> read_and_prepare(Machine& machine, const Field& field,
                                      const dataset::WeightRecipe& weights, const EofRequest& request,
                                      const EofPlan& plan, Journal& journal) {
  const parallel::Communicator& comm = machine.comm();
  const plan::Tiling tiling(read::layout_of(field), plan.job.cores, plan.tile_limit);
  read::Loaded<Value> loaded = read::load<Value>(comm, machine.pool(), field, tiling,
                                                 allowance_for<Value>(machine, field, tiling, plan), journal);
  parallel::release_free_memory();

  journal.progress("preparing");
  PreparedField<Value> result{.means = std::vector<double>(loaded.rows.points.size()),
                              .report = loaded.report};
  std::vector<double> squares(result.means.size());
  prepare::Recipe recipe;
  const prepare::Record own_record = comm.agree([&] {
    result.samples = samples_with_values(field, loaded.column_has_value, journal);
    recipe = recipe_for(field, result.samples, request);
    return prepare_all(machine.pool(), recipe, loaded, field.columns(), plan.band_rows, result.means, squares,
                       journal);
  });
  prepare::Record record;
  for (const prepare::Record& part : comm.all_gather(own_record)) record.merge(part);

  result.rows = std::move(loaded.rows);
  const std::vector<Index>& points = result.rows.points;
  std::vector<bool> is_kept = keep_points(comm, field, result.rows.points, squares, journal);
  const Index resident_rows = std::ssize(result.rows.series);
  keep_flagged(result.rows.series, is_kept);
  keep_flagged(result.means, is_kept);
  const Index kept_points = comm.sum(std::ssize(points));
  comm.from_root([&] { judge(record, kept_points, field, result.samples, request, journal); });

  result.weights = dataset::weights_at(comm, field, weights, points);
  result.squared_norm = comm.sum(linalg::dot(result.weights, squares));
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
  const std::span<const Value* const> resident = result.rows.series;
  const Index samples = std::ssize(result.samples);
  if (loaded.overflow) {
    const bool in_scratch = loaded.overflow->is_writable();
    is_kept.erase(is_kept.begin(), is_kept.begin() + resident_rows);
    result.source = std::make_unique<matrix::StreamedRows<Value>>(
        resident,
        shelf_of<Value>(std::move(loaded.overflow), std::move(is_kept), std::move(recipe), field.columns()),
        result.weights, samples, plan.panel_rows);
    if (in_scratch) result.scratch_bytes = result.source->streamed_bytes();
  } else {
    result.source = std::make_unique<matrix::ResidentRows>(linalg::Panel{resident, result.weights, samples});
  }
  journal.end_phase("prepare");
  return result;
}

template PreparedField<float> read_and_prepare(Machine&, const Field&, const dataset::WeightRecipe&,
                                               const EofRequest&, const EofPlan&, Journal&);
template PreparedField<double> read_and_prepare(Machine&, const Field&, const dataset::WeightRecipe&,
                                                const EofRequest&, const EofPlan&, Journal&);

}  // namespace eofkit::workflow
