#include "analysis/prepared/sheet_pass.hpp"

#include "analysis/explain.hpp"

namespace eofkit::analysis {
namespace {

constexpr Index fixed_block_bytes = 8 * mebibyte;  ///< As float64.
constexpr double usual_sheet_bytes = 64.0 * mebibyte;

double sheet_bytes(Index places, Index columns, Index value_size) {
  return real(places) * real(columns * value_size + Sheet::bytes_per_place);
}

}  // namespace

BlockGrid fixed_blocks(const Shape& grid, Index samples) {
  return BlockGrid::of_size(grid, std::min(largest_sheet_block, fixed_block_bytes / (8 * samples)));
}

SheetPass::SheetPass(PreparedField& field, Index variable, SheetUse use)
    : field_(field), variable_(variable), use_(std::move(use)), workload_(field.workload(variable)) {
  const runtime::Machine& machine = field.context().machine();
  const load::ColumnSource& source = field.source(variable);
  for (Index axis = 0; axis < std::ssize(source.field().grid.axes); ++axis)
    grid_.push_back(source.field().kept_count(axis));
  const auto bytes_of_places = [&](Index places) {
    return sheet_bytes(places, workload_.samples, source.layout().value_size);
  };
  workers_ = Footprint::per_thread("workers", use_.thread_bytes, machine.threads(), phase::finishing, 0.5);
  sheet_ = {"sheet", bytes_of_places(volume(fixed_blocks(grid_, workload_.samples).block())),
            std::max(usual_sheet_bytes, bytes_of_places(largest_sheet_block)), phase::finishing};
  if (machine.comm().size() > 1)
    use_.parts.push_back({"messages", real(parallel::exchange_bytes), 0, phase::finishing});
  Footprints parts = use_.parts;
  append(parts, {workers_, sheet_});
  // They grow only into what the rows leave.
  for (const Footprint& part : parts) workload_.parts.push_back({part.name, part.least, 0, part.phases});
  consider_reading_sheets();
}

void SheetPass::consider_reading_sheets() {
  const runtime::Machine& machine = field_.context().machine();
  const load::ColumnSource& source = field_.source(variable_);
  const spec::Preparation& preparation = field_.pipeline().preparation();
  const bool is_averaged =
      preparation.resample != Resample::none || source.columns() != source.source().columns();
  const bool needs_all_rows =
      preparation.gaps == Gaps::iterate ||
      (!use_.keeps_repeats && !source.field().halos.lie_within(Shape(grid_.size(), 1)));
  if (is_averaged || needs_all_rows) return;
  const Index spare = machine.spare();
  if (machine.comm().from_root([&] {
        const MatrixPlan plan = plan_for_ranks(workload_, machine.comm().size(), machine.threads(), spare);
        return plan.least <= real(spare) && plan.overflow == 0;
      }))
    return;

  const SeriesReader& reader = reader_.emplace(field_, variable_);
  const Box widest = whole(reader.survey().blocks().largest());
  chunk_span_ = position_in(whole(grid_), widest, volume(widest) - 1) + 1;
  const Footprint sheet = {
      "sheet",
      sheet_bytes(std::max(chunk_span_, volume(fixed_blocks(grid_, workload_.samples).block())),
                  reader.columns(), reader.value_size()),
      4 * usual_sheet_bytes};
  Footprints parts = reader.footprints();
  append(parts, use_.parts);
  append(parts, {workers_, sheet});
  if (memory_.emplace(real(spare), std::move(parts)).fits()) return;
  reader_.reset();
  chunk_span_ = 1;
}

std::string SheetPass::explain() const {
  runtime::Machine& machine = field_.context().machine();
  return reader_ ? explain_query(machine, field_.source(variable_), memory_.value())
                 : analysis::explain(machine, workload_, {}, {});
}

Sheet SheetPass::make_sheet(double bytes, Index columns, Index value_size, Index takers) const {
  auto places = static_cast<Index>(bytes / sheet_bytes(1, columns, value_size) + 1e-6);
  // With several sheets each, few are shared between the ranks that hold rows.
  places = std::min(places, std::max(chunk_span_, ceil_div(volume(grid_), takers > 1 ? 4 * takers : 1)));
  const BlockGrid blocks = use_.has_fixed_blocks
                               ? fixed_blocks(grid_, workload_.samples)
                               : BlockGrid::of_size(grid_, std::min(places, largest_sheet_block));
  Index count = std::max<Index>(1, places / volume(blocks.block()));
  // A sheet that ends where chunks do decodes none twice.
  if (const Index of_a_chunk = blocks.block_at(chunk_span_ - 1) + 1; count > of_a_chunk)
    count -= count % of_a_chunk;
  return {grid_, blocks, count, columns, value_size};
}

template <class Value>
void SheetPass::read_sheets(Sheet& sheet, std::span<const Index> takers, const std::function<void()>& take) {
  const parallel::Communicator& comm = field_.context().comm();
  SeriesReader& reader = reader_.value();
  const auto own = std::ranges::find(takers, comm.rank());
  const Index count = sheet.most_blocks();
  for (Index first = 0; first < sheet.blocks().count(); first += count * std::ssize(takers)) {
    const Index begin = first + (own - takers.begin()) * count;
    sheet.start(own == takers.end() ? Range() : Range{begin, begin + count});
    const Range blocks = sheet.own_blocks();
    Box hull = sheet.blocks().box(blocks.empty() ? 0 : blocks.begin);
    for (Index block = blocks.begin; block < blocks.end; ++block) {
      const Box box = sheet.blocks().box(block);
      for (std::size_t d = 0; d < box.size(); ++d)
        hull[d] = {std::min(hull[d].begin, box[d].begin), std::max(hull[d].end, box[d].end)};
    }
    auto* rows = reinterpret_cast<Value*>(sheet.room_for(sheet.places().begin));
    reader.read_run(sheet.places(), hull, rows);
    field_.context().journal().end_phase("read");
    comm.agree([&] {
      const std::vector<Index> places = offsets_of(sheet.places());
      const std::vector<bool> has_value = reader.prepare<Value>(places, rows, visit_fits_);
      for (std::size_t i = 0; i < places.size(); ++i) {
        if (has_value[i]) sheet.set(places[i], sheet.room_for(places[i]));
      }
    });
    field_.context().journal().end_phase("prepare");
    take();
    field_.context().journal().end_phase("write");
  }
}

void SheetPass::run(std::vector<Index> takers, const std::function<void(const Sheet&, int)>& take) {
  const runtime::Machine& machine = field_.context().machine();
  if (takers.empty()) takers = offsets_of({0, machine.comm().size()});
  if (reader_) {
    field_.read_bands();
    reader_.emplace(field_, variable_).open(memory_.value());  // Afresh, so that nothing counts twice.
  } else if (!rows_) {
    rows_.emplace(field_, variable_, workload_, use_.keeps_repeats);
    parallel::release_free_memory();
    Footprints parts = use_.parts;
    append(parts, {workers_, sheet_});
    memory_.emplace(real(machine.spare_after_reading(FieldRows::visit_bytes)), std::move(parts));
  }
  const Index value_size = reader_ ? reader_->value_size() : field_.source(variable_).layout().value_size;
  Sheet sheet = machine.comm().agree([&] {
    return make_sheet(memory_.value().bytes(sheet_), reader_ ? reader_->columns() : workload_.samples,
                      value_size, std::ssize(takers));
  });
  const auto take_sheet = [&] { take(sheet, memory_.value().units(workers_)); };
  if (!reader_) return rows_.value().deal(sheet, takers, take_sheet);
  value_size == bytes_of<float> ? read_sheets<float>(sheet, takers, take_sheet)
                                : read_sheets<double>(sheet, takers, take_sheet);
  reader_->finish();
}

void SheetPass::fit(FitVisitor visit) {
  if (reader_) {
    visit_fits_ = std::move(visit);
    return run({}, [](const Sheet& /*sheet*/, int /*threads*/) {});
  }
  const HeldRows rows(field_, variable_, workload_, use_.keeps_repeats);
  field_.context().comm().agree([&] { rows.visit_fits(visit); });
}

}  // namespace eofkit::analysis
