#include "analysis/prepared/held_rows.hpp"

#include <cstring>

#include "analysis/prepared_matrix.hpp"
#include "dataset/weights/point_weights.hpp"

namespace eofkit::analysis {
namespace {

FieldRows read_variable(PreparedField& field, Index variable, const Workload& workload) {
  runtime::Machine& machine = field.context().machine();
  MatrixPlan plan = plan_matrix(machine, workload);
  field.read_bands();
  MatrixRows rows = read_rows(machine, field.pipeline(), workload, plan, field.context().journal());
  field.reading += rows.report;
  field.judge_steps(variable, std::move(rows.step_has_value));
  return std::move(rows.fields[0]);
}

/// The automatic ones, or none where the grid lacks what those need.
dataset::WeightRecipe weights_for_filling(const dataset::Field& field, Journal& journal) {
  try {
    return dataset::choose_weights(field, Weights::automatic, journal);
  } catch (const Error&) {
    journal.notice("{} has no cell sizes, so all points count alike in the modes that fill its gaps.",
                   field.subject());
    return {};
  }
}

/// A cell that the grid repeats is filled, and counts once.
void fill_from_modes(PreparedField& field, Index variable, FieldRows& rows) {
  const parallel::Communicator& comm = field.context().comm();
  parallel::ThreadPool& pool = field.context().machine().pool();
  Journal& journal = field.context().journal();
  const dataset::Field& grid = field.source(variable).field();
  const dataset::WeightRecipe weights = comm.from_root([&] { return weights_for_filling(grid, journal); });
  rows.weights = dataset::weights_at(comm, grid, weights, rows.points, rows.squares);
  const std::vector<bool> repeats = grid.halos.repeats(comm, grid.grid.shape(), rows.points, rows.squares);
  for (std::size_t i = 0; i < repeats.size(); ++i) rows.weights[i] *= repeats[i] ? 0 : 1;

  parallel::Progress unsaved;
  const methods::GapFilling filling = methods::settle_gaps(
      comm, pool, rows.source(), rows.points, field.pipeline().sampling().samples().adjacency(),
      field.pipeline().preparation().fill_modes, unsaved, journal);
  report_filling(filling, journal);
  comm.agree([&] { (void)rows.fill_gaps(pool, filling.model, rows.recipe().centres); });
}

Range blocks_of_sheet(const Sheet& sheet, Index number) {
  return {number * sheet.most_blocks(), (number + 1) * sheet.most_blocks()};
}

}  // namespace

HeldRows::HeldRows(PreparedField& field, Index variable, const Workload& workload, bool keeps_repeats)
    : field_(field),
      rows_(read_variable(field, variable, workload)),
      series_bytes_(workload.samples * field.source(variable).layout().value_size) {
  runtime::RunContext& context = field.context();
  const dataset::Field& grid = field.source(variable).field();
  rows_.keeps_repeats = keeps_repeats;
  rows_.prepare(context.machine(), grid, field.recipe(variable), context.journal());
  field.judge(variable, rows_.recipe(), rows_.record(), rows_.total_points());
  if (field.pipeline().preparation().gaps == Gaps::iterate && rows_.record().filled_values > 0)
    fill_from_modes(field, variable, rows_);
  places_ = std::move(rows_.points);
  if (const Shape shape = grid.grid.shape(); !grid.selection.points.is_everything()) {
    for (Index& place : places_) place = grid.selection.cropped_point(shape, place);
  }
  order_ = ascending_order(places_);
  context.journal().end_phase("prepare");
}

void HeldRows::visit_fits(const FitVisitor& visit) const {
  const auto visit_block = [&](Range rows, linalg::ConstView terms) {
    const auto part = [&](const auto& all) { return std::span(all).subspan(rows.begin, rows.size()); };
    visit(part(places_), part(rows_.means), part(rows_.squares), terms);
  };
  rows_.terms.cols() > 0 ? rows_.terms.read(visit_block) : visit_block({0, std::ssize(places_)}, {});
}

std::span<const Index> HeldRows::rows_in(Range places) const {
  const auto place_at = [&](Index row) { return places_[row]; };
  return {std::ranges::lower_bound(order_, places.begin, {}, place_at),
          std::ranges::lower_bound(order_, places.end, {}, place_at)};
}

std::vector<Index> HeldRows::choose_homes(const Sheet& sheet, std::span<const Index> takers) const {
  const parallel::Communicator& comm = field_.context().comm();
  std::vector<Index> own(ceil_div(sheet.blocks().count(), sheet.most_blocks()));
  for (Index number = 0; number < std::ssize(own); ++number)
    own[number] = std::ssize(rows_in(sheet.places_of(blocks_of_sheet(sheet, number))));
  std::vector<Index> homes = own;
  comm.all_reduce(homes, parallel::Reduce::sum);
  const bool takes = std::ranges::binary_search(takers, comm.rank());
  for (std::size_t i = 0; i < own.size(); ++i)
    homes[i] = takes && 4 * own[i] > 3 * homes[i] ? comm.rank() : -1;
  comm.all_reduce(homes, parallel::Reduce::max);
  std::size_t dealt = 0;
  for (Index& home : homes) home = home < 0 ? takers[dealt++ % takers.size()] : home;
  return homes;
}

/// A parcel is a place and its series, for each of some rows.
void HeldRows::send(std::span<const Index> rows, int home, parallel::Mailbox& mailbox) {
  const Index item = bytes_of<Index> + series_bytes_;
  std::vector<std::byte> parcel;
  for (Index count = 0; !rows.empty(); rows = rows.subspan(count)) {
    count = std::min(std::ssize(rows), std::max<Index>(1, mebibyte / item));
    parcel.resize(count * item);
    std::byte* next = parcel.data();
    rows_.visit(rows.first(count), [&](Index row, const std::byte* series) {
      std::memcpy(next, &places_[row], sizeof(Index));
      next = std::copy_n(series, series_bytes_, next + sizeof(Index));
    });
    mailbox.post(home, std::ssize(parcel),
                 [&](std::span<std::byte> message) { std::ranges::copy(parcel, message.begin()); });
    mailbox.serve();
  }
}

void HeldRows::deal(Sheet& sheet, std::span<const Index> takers, const std::function<void()>& take) {
  const parallel::Communicator& comm = field_.context().comm();
  const std::vector<Index> homes = choose_homes(sheet, takers);
  std::vector<std::vector<Index>> rounds;
  std::vector<std::size_t> turns(comm.size());
  for (Index number = 0; number < std::ssize(homes); ++number) {
    const std::size_t round = turns[homes[number]]++;
    (round < rounds.size() ? rounds[round] : rounds.emplace_back()).push_back(number);
  }
  const auto copy_in = [&](Index place, const std::byte* series) {
    std::memcpy(sheet.room_for(place), series, series_bytes_);
    sheet.set(place, sheet.room_for(place));
  };
  const auto receive = [&](std::span<const std::byte> parcel) {
    for (; !parcel.empty(); parcel = parcel.subspan(bytes_of<Index> + series_bytes_)) {
      Index place = 0;
      std::memcpy(&place, parcel.data(), sizeof place);
      copy_in(place, &parcel[sizeof place]);
    }
  };
  const auto keep = [&](Index row, const std::byte* series) {
    rows_.is_resident() ? sheet.set(places_[row], series) : copy_in(places_[row], series);
  };
  parallel::ThreadPool alone(1);
  for (const std::vector<Index>& round : rounds) {
    field_.context().journal().progress("writing", real(&round - rounds.data()) / real(std::ssize(rounds)));
    const auto own = std::ranges::find(round, comm.rank(), [&](Index number) { return homes[number]; });
    sheet.start(own == round.end() ? Range() : blocks_of_sheet(sheet, *own));
    const auto hand_over = [&](Index task, int /*worker*/, parallel::Mailbox& mailbox) {
      const Index number =
          round[(task + comm.rank()) % std::ssize(round)];  // Ranks start at different homes.
      const std::span<const Index> rows = rows_in(sheet.places_of(blocks_of_sheet(sheet, number)));
      homes[number] == comm.rank() ? rows_.visit(rows, keep)
                                   : send(rows, static_cast<int>(homes[number]), mailbox);
    };
    parallel::run_tasks(comm, alone, {std::ssize(round), 1, "", hand_over, receive}, Journal());
    take();
  }
}

}  // namespace eofkit::analysis
