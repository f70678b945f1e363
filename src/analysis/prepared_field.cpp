#include "analysis/prepared_field.hpp"

#include "core/stop.hpp"
#include "core/text.hpp"
#include "load/read/probe.hpp"
#include "matrix/streamed_rows.hpp"

namespace eofkit::analysis {
namespace {

/// Collective. Settles where the overflow goes, and makes sure of the room for it before the long read.
template <class Value>
std::string overflow_folder(const runtime::Machine& machine,
                            std::span<const load::ColumnSource> column_sources,
                            std::span<const plan::Tiling> tilings, const EofPlan& plan) {
  const double patterns = plan.patterns_fit ? 0 : plan.patterns;
  const bool has_room = machine.has_scratch_room(plan.overflow + patterns);
  const bool in_source = plan.streams_from_source || (plan.has_whole_series && !has_room);
  double valid = has_room ? 1 : 0;
  for (std::size_t i = 0; i < column_sources.size() && !has_room;
       ++i) {  // It may still fit without its land.
    const auto files =
        machine.comm().agree([&] { return std::make_unique<load::OpenColumns>(column_sources[i]); });
    valid += std::min(1.0, load::least_valid_fraction(machine.comm(), tilings[i],
                                                      *files->template reader<Value>())) *
             real(column_sources[i].points()) / real(plan.job.rows);
  }
  const double overflow = in_source ? 0 : std::max(0.0, plan.overflow - (1 - valid) * plan.matrix);
  machine.require_scratch(overflow + valid * patterns);
  return in_source ? "" : machine.scratch();
}

template <class Value>
std::vector<Value*> rows_at(Value* first, Index count, Index stride) {
  std::vector<Value*> rows(count);
  for (Index i = 0; i < count; ++i) rows[i] = first + i * stride;
  return rows;
}

template <class Value>
std::vector<load::Loaded<Value>> load_sources(runtime::Machine& machine,
                                              std::span<const load::ColumnSource> column_sources,
                                              const EofPlan& plan, Journal& journal) {
  std::vector<plan::Tiling> tilings;
  for (const load::ColumnSource& column_source : column_sources)
    tilings.emplace_back(column_source.layout(), plan.job.cores, plan.tile_limit);
  load::Allowance allowance = {static_cast<int>(plan.reading_threads), plan.resident_rows_bytes,
                               plan.most_rows, plan.band_rows,
                               overflow_folder<Value>(machine, column_sources, tilings, plan)};
  std::vector<load::Loaded<Value>> all;
  for (std::size_t i = 0; i < column_sources.size(); ++i) {
    const load::Loaded<Value>& loaded = all.emplace_back(
        load::load<Value>(machine.comm(), machine.pool(), column_sources[i], tilings[i], allowance, journal));
    parallel::release_free_memory();
    // The next variable gets what is left.
    const double row_bytes = row_overhead * real(column_sources[i].columns() * bytes_of<Value>);
    allowance.resident_bytes = std::max<Index>(
        0, allowance.resident_bytes - static_cast<Index>(real(std::ssize(loaded.rows.series)) * row_bytes));
    allowance.most_rows -= std::ssize(loaded.rows.points);
  }
  return all;
}

}  // namespace

EofPlan plan_within(const runtime::Machine& machine, const Workload& workload) {
  const Index spare = machine.spare();
  const parallel::Communicator& comm = machine.comm();
  const EofPlan plan =
      comm.from_root([&]() -> EofPlan { return plan_eof(workload, comm.size(), machine.threads(), spare); });
  machine.require_memory(plan.least, spare);
  return plan;
}

template <class Value>
std::vector<load::Loaded<Value>> load_all(runtime::Machine& machine, Pipeline& pipeline,
                                          const Workload& workload, EofPlan& plan, Journal& journal) {
  if (plan.columns != most_columns(workload)) plan = plan_within(machine, workload);
  std::vector<load::Loaded<Value>> all = load_sources<Value>(machine, workload.column_sources, plan, journal);
  if (std::ranges::any_of(all, &load::Loaded<Value>::has_partial_means)) {
    journal.info(
        "Some means over time have gaps. Their steps are read again, to keep the cycles of the year and the "
        "day out of them.");
    all.clear();
    parallel::release_free_memory();
    pipeline.hold_source_steps(machine.comm());
    plan = plan_within(machine, workload);
    all = load_sources<Value>(machine, workload.column_sources, plan, journal);
  }
  for (std::size_t i = 0; i < all.size(); ++i)
    all[i].step_has_value = workload.column_sources[i].by_step(all[i].step_has_value);
  return all;
}

template <class Value>
PreparedField<Value>::PreparedField(runtime::Machine& machine, const transform::TransformedField& transformed,
                                    const load::ColumnSource& column_source, load::Loaded<Value> loaded,
                                    StepRecipe recipe, const EofPlan& plan, Journal& journal,
                                    const GivenTerms& given)
    : means(loaded.rows.points.size()),
      squares(means.size()),
      rows_(std::move(loaded.rows)),
      overflow_(std::move(loaded.overflow)),
      recipe_(std::move(recipe)),
      columns_(column_source.columns()),
      panel_rows_(plan.panel_rows) {
  const parallel::Communicator& comm = machine.comm();
  journal.progress("preparing");
  transform::Record own = comm.agree([&] {
    terms =
        linalg::TallMatrix(std::ssize(means), recipe_.terms(), plan.patterns_fit ? "" : machine.scratch());
    return prepare_all(machine.pool(), plan.band_rows, given, journal);
  });
  for (const transform::Record& part : comm.all_gather(own)) record_.merge(part);
  keep_points(comm, transformed.field(), journal);
  total_points_ = comm.sum(std::ssize(means));
}

template <class Value>
transform::Record PreparedField<Value>::prepare_all(parallel::ThreadPool& pool, Index band_rows,
                                                    const GivenTerms& given, const Journal& journal) {
  transform::Record record;
  const auto prepare_rows = [&](Index first, std::span<Value* const> series) {
    terms.fill({first, first + std::ssize(series)}, [&](Range rows, linalg::View own_terms) {
      const auto part = [&](auto& all) { return std::span(all).subspan(rows.begin, rows.size()); };
      if (given) given(part(rows_.points), part(means), own_terms);
      record.merge(transform::prepare_series<Value>(
          pool, recipe_,
          {part(rows_.points), series.subspan(rows.begin - first, rows.size()), part(means), part(squares),
           own_terms}));
    });
  };
  prepare_rows(0, rows_.series);
  if (!overflow_) return record;
  const Index slots = overflow_->size();
  const PageBuffer buffer(band_rows * columns_ * bytes_of<Value>);
  for (Index first = 0; first < slots; first += band_rows) {
    journal.progress("preparing", real(first) / real(slots));
    throw_if_stopped();
    const Range band = intersect({first, first + band_rows}, {0, slots});
    overflow_->fetch(band, buffer.data<Value>());
    prepare_rows(std::ssize(rows_.series) + first, rows_at(buffer.data<Value>(), band.size(), columns_));
    if (overflow_->is_writable()) overflow_->replace(band, buffer.data<Value>());
  }
  return record;
}

/// Drops the points that preparation dropped, and those that the grid repeats.
template <class Value>
void PreparedField<Value>::keep_points(const parallel::Communicator& comm, const dataset::Field& field,
                                       Journal& journal) {
  std::vector<bool> is_kept(squares.size());
  for (std::size_t i = 0; i < squares.size(); ++i) is_kept[i] = squares[i] >= 0;
  keep_flagged(rows_.points, is_kept);
  keep_flagged(squares, is_kept);

  std::vector<bool> is_first = field.halos.repeats(comm, field.grid.shape(), rows_.points, squares);
  if (const Index repeats = comm.sum<Index>(std::count(is_first.begin(), is_first.end(), true));
      repeats > 0) {
    journal.notice("Left out {} that the grid repeats, as in a halo, so that each cell counts once.",
                   counted(repeats, "point"));
    is_first.flip();
    keep_flagged(rows_.points, is_first);
    keep_flagged(squares, is_first);
    auto next = is_first.begin();
    for (auto flag : is_kept) flag = flag && *next++;
  }
  is_slot_used_.assign(is_kept.begin() + std::ssize(rows_.series), is_kept.end());
  keep_flagged(rows_.series, is_kept);
  keep_flagged(means, is_kept);
  comm.agree([&] { terms.keep_rows(is_kept); });
}

template <class Value>
Index PreparedField<Value>::scratch_bytes() const {
  return overflow_ && overflow_->is_writable() ? overflow_->size() * columns_ * bytes_of<Value> : 0;
}

template <class Value>
const matrix::PanelSource& PreparedField<Value>::source() {
  if (source_) return *source_;
  const std::span<const Value* const> resident = rows_.series;
  if (!overflow_) {
    source_ = std::make_unique<matrix::ResidentRows>(linalg::Panel{resident, weights, recipe_.samples});
    return *source_;
  }
  // Rows that stayed in the source are prepared again each time that they are fetched.
  const auto fetch = [overflow = overflow_, columns = columns_,
                      recipe = overflow_->is_writable() ? transform::Recipe() : transform::Recipe(recipe_)](
                         Range slots, Value* rows) {
    overflow->fetch(slots, rows);
    if (overflow->is_writable()) return;
    parallel::ThreadPool alone(1);
    std::vector<double> unused(slots.size());
    transform::prepare_series<Value>(
        alone, recipe, {offsets_of(slots), rows_at(rows, slots.size(), columns), unused, unused});
  };
  source_ = std::make_unique<matrix::StreamedRows<Value>>(
      resident, matrix::Shelf<Value>{is_slot_used_, columns_, fetch}, weights, recipe_.samples, panel_rows_);
  return *source_;
}

template <class Value>
void PreparedField<Value>::rewrite(const std::function<void(Index, std::span<Value* const>)>& change) {
  change(0, rows_.series);
  if (!overflow_) return;
  const PageBuffer buffer(panel_rows_ * columns_ * bytes_of<Value>);
  for (Index first = 0, row = std::ssize(rows_.series); first < overflow_->size(); first += panel_rows_) {
    const Range slots = intersect({first, first + panel_rows_}, {0, overflow_->size()});
    overflow_->fetch(slots, buffer.data<Value>());
    std::vector<Value*> used = rows_at(buffer.data<Value>(), slots.size(), columns_);
    keep_flagged(used, {is_slot_used_.begin() + slots.begin, is_slot_used_.begin() + slots.end});
    change(std::exchange(row, row + std::ssize(used)), used);
    overflow_->replace(slots, buffer.data<Value>());
  }
}

template std::vector<load::Loaded<float>> load_all(runtime::Machine&, Pipeline&, const Workload&, EofPlan&,
                                                   Journal&);
template std::vector<load::Loaded<double>> load_all(runtime::Machine&, Pipeline&, const Workload&, EofPlan&,
                                                    Journal&);
template class PreparedField<float>;
template class PreparedField<double>;

}  // namespace eofkit::analysis
