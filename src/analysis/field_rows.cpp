#include "analysis/field_rows.hpp"

#include "core/stop.hpp"
#include "core/text.hpp"
#include "load/read/probe.hpp"
#include "matrix/streamed_rows.hpp"
#include "runtime/sides.hpp"

namespace eofkit::analysis {
namespace {

bool is_float32(const load::ColumnSource& source) { return source.layout().value_size == bytes_of<float>; }

std::vector<Index>& flags_for(FieldScope side, MatrixRows& rows) {
  return side == FieldScope::right ? rows.right_step_has_value : rows.step_has_value;
}

/// Collective. A share of the selected points that is very likely valid at least.
double least_valid_share(const parallel::Communicator& comm, const ColumnSources& column_sources,
                         const MatrixPlan& plan) {
  double valid = 0;
  for (const load::ColumnSource& source : column_sources) {
    const plan::Tiling tiling(source.layout(), plan.job.cores, plan.tile_limit);
    const auto files = comm.agree([&] { return std::make_unique<load::OpenColumns>(source); });
    const double own = is_float32(source)
                           ? load::least_valid_fraction(comm, tiling, *files->reader<float>())
                           : load::least_valid_fraction(comm, tiling, *files->reader<double>());
    valid += std::min(1.0, own) * real(source.points()) / real(plan.job.rows);
  }
  return valid;
}

/// Collective. Settles where the overflow goes, and makes sure of the room for it before the long read.
std::string overflow_folder(const runtime::Machine& machine, const ColumnSources& column_sources,
                            const MatrixPlan& plan) {
  const double patterns = plan.patterns_fit ? 0 : plan.patterns;
  const bool has_room = machine.has_scratch_room(plan.narrowing * plan.overflow + patterns);
  const bool in_source = plan.overflow > 0 ? plan.streams_from_source || (plan.has_whole_series && !has_room)
                                           : plan.streams_from_source && !plan.job.keeps_progress;
  // It may still fit without its land.
  const double valid = has_room ? 1 : least_valid_share(machine.comm(), column_sources, plan);
  const double overflow = in_source ? 0 : std::max(0.0, plan.overflow - (1 - valid) * plan.matrix);
  machine.require_scratch(plan.narrowing * overflow + valid * patterns);
  return in_source ? "" : machine.scratch();
}

template <class Value>
std::vector<Value*> rows_at(Value* first, Index count, Index stride) {
  std::vector<Value*> rows(count);
  for (Index i = 0; i < count; ++i) rows[i] = first + i * stride;
  return rows;
}

/// Collective. Refuses before the long read if the patterns are sure to need scratch that is not there.
void check_room_beside_bands(const runtime::Machine& machine, const Workload& workload,
                             const MatrixPlan& plan) {
  if (plan.patterns_fit || machine.has_scratch_room(plan.patterns)) return;
  const double patterns = least_valid_share(machine.comm(), workload.column_sources, plan) * plan.patterns;
  if (patterns > real(machine.spare()) || workload.terms > 0) machine.require_scratch(patterns);
}

/// Collective.
MatrixRows open_bands(runtime::Machine& machine, const Workload& workload, MatrixPlan plan, Journal& journal,
                      Resumption resumption) {
  plan.tile_limit = resumption.steady_size(machine.comm(), "tiles of a band", plan.tile_limit, 0);
  plan.bands.rows = resumption.steady_size(machine.comm(), "rows in a band", plan.bands.rows);
  check_room_beside_bands(machine, workload, plan);
  const ColumnSources& sources = workload.column_sources;
  MatrixRows rows;
  for (std::unique_ptr<BandedRows>& bands :
       machine.comm().agree([&] { return make_banded_rows(machine, workload, plan, resumption); })) {
    const FieldScope side = sources.side_of(std::ssize(rows.fields));
    std::vector<Index>& flags = flags_for(side, rows);
    // A band that is kept would stand beside those in which the other field's steps are sought.
    if (flags.empty() || std::ranges::count(flags, 0) > 0)
      runtime::for_side(
          side, [&] { bands->find_steps(flags, rows.fields.empty() && !sources.has_sides(), journal); });
    rows.fields.emplace_back(std::move(bands), plan);
  }
  return rows;
}

/// Collective. Adds a variable to `rows`, and leaves the next what remains of the allowance. Returns false if
/// means over time have gaps.
template <class Value>
bool load_source(runtime::Machine& machine, const load::ColumnSource& source, const plan::Tiling& tiling,
                 const MatrixPlan& plan, load::Allowance& allowance, FieldScope side, MatrixRows& rows,
                 Journal& journal) {
  load::Loaded<Value> loaded =
      load::load<Value>(machine.comm(), machine.pool(), source, tiling, allowance, journal);
  parallel::release_free_memory();
  if (loaded.has_partial_means) return false;
  const double held =
      row_overhead * real(std::ssize(loaded.rows.series) * source.columns() * bytes_of<Value>);
  allowance.resident_bytes = std::max<Index>(0, allowance.resident_bytes - static_cast<Index>(held));
  allowance.most_rows -= std::ssize(loaded.rows.points);

  const std::vector<Index> has_value = source.by_step(loaded.step_has_value);
  std::vector<Index>& flags = flags_for(side, rows);
  flags.resize(has_value.size());
  std::ranges::transform(flags, has_value, flags.begin(), std::bit_or());
  rows.report += loaded.report;
  rows.fields.emplace_back(std::move(loaded), source.columns(), plan);
  return true;
}

/// Nothing if means over time have gaps.
std::optional<MatrixRows> load_sources(runtime::Machine& machine, const Workload& workload,
                                       const MatrixPlan& plan, Journal& journal, Resumption resumption) {
  const ColumnSources& column_sources = workload.column_sources;
  load::Allowance allowance = {static_cast<int>(plan.reading_threads), plan.resident_rows_bytes,
                               plan.most_rows, plan.band_rows,
                               overflow_folder(machine, column_sources, plan)};
  // Rows that stay in the source are read in every pass, so a copy of them would save nothing.
  if (allowance.scratch.empty()) resumption = {};
  allowance.may_put_off_logging = plan.overflow == 0 && workload.solves && column_sources.size() == 1 &&
                                  column_sources[0].reduction() == nullptr;
  allowance.keeps_stored_numbers = plan.in_scratch != InScratch::prepared;
  MatrixRows rows;
  for (const load::ColumnSource& source : column_sources) {
    Index tile_limit = plan.tile_limit;
    if (resumption.is_on()) {
      const std::string read =
          fmt::format("read {} on {} cores", resumption.log->number_next_read(), plan.job.cores);
      tile_limit = resumption.steady_size(machine.comm(), read, tile_limit);
      allowance.tiles = {resumption.log, fmt::format("{} in tiles of {}:", read, tile_limit)};
    }
    const plan::Tiling tiling(source.layout(), plan.job.cores, tile_limit);
    const FieldScope side = column_sources.side_of(std::ssize(rows.fields));
    bool is_loaded = false;
    runtime::for_side(side, [&] {
      is_loaded =
          (is_float32(source) ? load_source<float> : load_source<double>)(machine, source, tiling, plan,
                                                                          allowance, side, rows, journal);
    });
    if (!is_loaded) return std::nullopt;
  }
  return rows;
}

}  // namespace

void note_partial_means(const Journal& journal) {
  journal.info(
      "Some means over time have gaps. Their steps are read again, to keep the cycles of the year and the "
      "day out of them.");
}

MatrixRows read_rows(runtime::Machine& machine, Pipeline& pipeline, const Workload& workload,
                     MatrixPlan& plan, Journal& journal, Resumption resumption) {
  return read_rows(machine, std::array{&pipeline}, workload, plan, journal, resumption);
}

MatrixRows read_rows(runtime::Machine& machine, std::span<Pipeline* const> pipelines,
                     const Workload& workload, MatrixPlan& plan, Journal& journal, Resumption resumption) {
  const auto read = [&]() -> std::optional<MatrixRows> {
    if (plan.bands.rows > 0) return open_bands(machine, workload, plan, journal, resumption);
    return load_sources(machine, workload, plan, journal, resumption);
  };
  // The pass over a band may have made the pipeline hold its source steps.
  if (plan.columns != most_columns(workload)) plan = plan_matrix(machine, workload);
  if (auto rows = read()) return std::move(*rows);
  note_partial_means(journal);
  parallel::release_free_memory();
  for (Pipeline* pipeline : pipelines) {
    if (!pipeline->holds_source_steps()) pipeline->hold_source_steps(machine.comm());
  }
  plan = plan_matrix(machine, workload);
  return read().value();
}

template <class Value>
FieldRows::FieldRows(load::Loaded<Value> loaded, Index columns, const MatrixPlan& plan)
    : RowFacts{std::move(loaded.rows.points)},
      is_slot_used_(loaded.overflow ? loaded.overflow->size() : 0, true),
      columns_(columns),
      plan_(plan) {
  storage_ = Storage<Value>{std::move(loaded.rows), std::move(loaded.overflow)};
}

FieldRows::FieldRows(std::unique_ptr<BandedRows> bands, const MatrixPlan& plan)
    : bands_(std::move(bands)), plan_(plan) {}

template <class Value>
void FieldRows::rewrite(Storage<Value>& storage, Index band_rows, const auto& change) {
  change(0, std::span<Value* const>(storage.resident.series));
  if (!storage.overflow) return;
  const PageBuffer buffer(band_rows * columns_ * bytes_of<Value>);
  const Index slots = storage.overflow->size();
  for (Index first = 0, row = std::ssize(storage.resident.series); first < slots; first += band_rows) {
    const Range band = intersect({first, first + band_rows}, {0, slots});
    const auto next = std::async(std::launch::async, [&] {
      storage.overflow->expect(intersect({band.end, band.end + band_rows}, {0, slots}));
    });
    storage.overflow->fetch(band, buffer.data<Value>());
    if (storage.overflow->is_writable() && plan_.in_scratch == InScratch::reordered)
      storage.overflow->replace(band, buffer.data<Value>());
    std::vector<Value*> used = rows_at(buffer.data<Value>(), band.size(), columns_);
    keep_flagged(used, {is_slot_used_.begin() + band.begin, is_slot_used_.begin() + band.end});
    change(std::exchange(row, row + std::ssize(used)), std::span<Value* const>(used));
    if (!stays_raw(storage)) storage.overflow->replace(band, buffer.data<Value>());
  }
}

void FieldRows::prepare(runtime::Machine& machine, const dataset::Field& field, StepRecipe recipe,
                        Journal& journal, const GivenTerms& given) {
  const parallel::Communicator& comm = machine.comm();
  recipe_ = std::move(recipe);
  pool_ = &machine.pool();
  transform::Record own;
  const auto prepare_rows = [&]<class Value>(Index first, std::span<Value* const> series) {
    journal.progress("preparing", first == 0 ? -1 : real(first) / real(std::ssize(points)));
    if (first > 0) throw_if_stopped();
    terms.fill({first, first + std::ssize(series)}, [&](Range rows, linalg::View own_terms) {
      const auto part = [&](auto& all) { return std::span(all).subspan(rows.begin, rows.size()); };
      if (given) given(part(points), part(means), own_terms);
      own.merge(
          transform::prepare_series<Value>(machine.pool(), recipe_,
                                           {part(points), series.subspan(rows.begin - first, rows.size()),
                                            part(means), part(squares), own_terms}));
    });
    if (!sums) return;
    std::vector<bool> counts(series.size());
    for (Index i = 0; i < std::ssize(series); ++i) counts[i] = squares[first + i] >= 0;
    sums->add(machine.pool(), std::span(points).subspan(first, series.size()), series, counts);
  };
  if (bands_) {
    own = bands_->prepare(recipe_, *this, sums.value(), journal);
  } else {
    comm.agree([&] {
      means.resize(points.size());
      squares.resize(points.size());
      terms = linalg::TallMatrix(std::ssize(points), recipe_.terms(),
                                 plan_.patterns_fit ? "" : machine.scratch());
      std::visit([&](auto& storage) { rewrite(storage, plan_.band_rows, prepare_rows); }, storage_);
    });
  }
  for (const transform::Record& part : comm.all_gather(own)) record_.merge(part);
  keep_points(comm, field, journal);
  total_points_ = comm.sum(std::ssize(points));
}

void FieldRows::keep_points(const parallel::Communicator& comm, const dataset::Field& field,
                            Journal& journal) {
  std::vector<bool> is_kept(squares.size());
  for (std::size_t i = 0; i < squares.size(); ++i) is_kept[i] = squares[i] >= 0;
  keep_flagged(points, is_kept);
  keep_flagged(squares, is_kept);

  std::vector<bool> is_first =
      keeps_repeats ? std::vector<bool>() : field.halos.repeats(comm, field.grid.shape(), points, squares);
  if (const Index repeats = comm.sum<Index>(std::count(is_first.begin(), is_first.end(), true));
      repeats > 0) {
    journal.notice("Left out {} that the grid repeats, as in a halo, so that each cell counts once.",
                   counted(repeats, "point"));
    is_first.flip();
    keep_flagged(points, is_first);
    keep_flagged(squares, is_first);
    auto next = is_first.begin();
    for (auto flag : is_kept) flag = flag && *next++;
  }
  std::visit(
      [&](auto& storage) {
        is_slot_used_.assign(is_kept.begin() + std::ssize(storage.resident.series), is_kept.end());
        keep_flagged(storage.resident.series, is_kept);
      },
      storage_);
  keep_flagged(means, is_kept);
  if (sums) sums->finish(is_kept);
  comm.agree([&] { terms.keep_rows(is_kept); });
}

Index FieldRows::scratch_bytes() const {
  const auto value_size = [](const auto& storage) {
    return storage.overflow && storage.overflow->is_writable() ? storage.overflow->value_size() : 0;
  };
  return std::ssize(is_slot_used_) * columns_ * std::visit(value_size, storage_);
}

template <class Value>
std::unique_ptr<matrix::PanelSource> FieldRows::panels_of(const Storage<Value>& storage) const {
  const std::span<const Value* const> resident = storage.resident.series;
  if (!storage.overflow)
    return std::make_unique<matrix::ResidentRows>(linalg::Panel{resident, weights, recipe_.samples});
  matrix::Shelf<Value> shelf = {is_slot_used_, columns_, storage.overflow->value_size()};
  shelf.fetch = [overflow = storage.overflow](Range slots, Value* rows) { overflow->fetch(slots, rows); };
  if (stays_raw(storage)) {
    shelf.prepare = [pool = pool_, recipe = transform::Recipe(recipe_)](std::span<Value* const> rows) {
      std::vector<double> unused(rows.size());
      transform::prepare_series<Value>(*pool, recipe,
                                       {offsets_of({0, std::ssize(rows)}), rows, unused, unused});
    };
  }
  return std::make_unique<matrix::StreamedRows<Value>>(resident, std::move(shelf), weights, recipe_.samples,
                                                       plan_.panel_rows);
}

template <class Value>
void FieldRows::visit_in(const Storage<Value>& storage, std::span<const Index> rows,
                         const std::function<void(Index, const std::byte*)>& take) {
  const Index resident = std::ssize(storage.resident.series);
  std::vector<Index> shelved;
  for (const Index row : rows)
    row < resident ? take(row, reinterpret_cast<const std::byte*>(storage.resident.series[row]))
                   : shelved.push_back(row);
  if (shelved.empty()) return;
  if (used_slots_.empty())
    keep_flagged(used_slots_ = offsets_of({0, std::ssize(is_slot_used_)}), is_slot_used_);
  std::ranges::sort(shelved);
  const Index most = std::max<Index>(1, visit_bytes / (columns_ * bytes_of<Value>));
  std::vector<Value> buffer(std::min(most, std::ssize(shelved)) * columns_);
  for (Index first = 0, count = 0; first < std::ssize(shelved); first += count) {
    const auto slot_of = [&](Index i) { return used_slots_[shelved[first + i] - resident]; };
    count = 1;
    while (count < std::min(most, std::ssize(shelved) - first) && slot_of(count) == slot_of(0) + count)
      ++count;
    storage.overflow->fetch({slot_of(0), slot_of(0) + count}, buffer.data());
    const std::vector<Value*> series = rows_at(buffer.data(), count, columns_);
    if (std::vector<double> unused(count); stays_raw(storage))
      transform::prepare_series<Value>(*pool_, recipe_, {offsets_of({0, count}), series, unused, unused});
    for (Index i = 0; i < count; ++i) take(shelved[first + i], reinterpret_cast<const std::byte*>(series[i]));
  }
}

void FieldRows::visit(std::span<const Index> rows, const std::function<void(Index, const std::byte*)>& take) {
  std::visit([&](const auto& storage) { visit_in(storage, rows, take); }, storage_);
}

const matrix::PanelSource& FieldRows::source() {
  if (bands_) {
    bands_->use(is_slot_used_, weights);
    return *bands_;
  }
  if (!source_) source_ = std::visit([&](const auto& storage) { return panels_of(storage); }, storage_);
  return *source_;
}

std::vector<double> FieldRows::fill_gaps(parallel::ThreadPool& pool, const methods::GapModel& model,
                                         bool centres) {
  std::vector<double> shifts(means.size());
  const auto fill = [&](Index first, auto rows) {
    methods::fill_gaps(pool, model, centres, rows, std::span(shifts).subspan(first),
                       std::span(squares).subspan(first));
  };
  std::visit([&](auto& storage) { rewrite(storage, plan_.panel_rows, fill); }, storage_);
  return shifts;
}

}  // namespace eofkit::analysis
