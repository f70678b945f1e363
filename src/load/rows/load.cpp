#include "load/rows/load.hpp"

#include "core/stop.hpp"
#include "io/formats/hdf5/file.hpp"
#include "load/plan/schedule.hpp"
#include "load/read/computed.hpp"
#include "load/read/probe.hpp"
#include "load/rows/distributor.hpp"
#include "load/rows/tile_backlog.hpp"

namespace eofkit::load {
namespace {

template <class Value>
std::unique_ptr<Overflow<Value>> make_overflow(const ColumnSource& column_source, const plan::Tiling& tiling,
                                               const Allowance& allowance) {
  if (allowance.scratch.empty()) return overflow_in_source<Value>(column_source.source());
  std::vector<Range> slabs;
  for (const plan::Slab& slab : tiling.slabs()) slabs.push_back(slab.columns);
  return overflow_to_scratch<Value>(
      allowance.scratch, std::move(slabs), allowance.band_rows,
      allowance.keeps_stored_numbers ? column_source.code() : ValueCode(bytes_of<Value>));
}

/// New tiles come first, so that a job which is too short for all of them still adds to the log.
std::vector<plan::TileId> tiles_in_order(const plan::Tiling& tiling, const plan::Ownership& ownership,
                                         int rank, const TileLog& logged) {
  std::vector<plan::TileId> tiles = plan::tiles_read_by(tiling, ownership, rank);
  if (logged.log != nullptr)
    std::stable_partition(tiles.begin(), tiles.end(),
                          [&](plan::TileId id) { return !logged.log->has(logged.key_of(tiling.tile(id))); });
  return tiles;
}

/// Puts in the backlog the tiles that this rank both reads and keeps whole.
template <class Value>
TileDeferrer deferrer_to(TileBacklog<Value>& backlog, const plan::Tiling& tiling,
                         const plan::Ownership& ownership, int rank) {
  if (ownership.is_dealt() && ownership.ranks() > 1 && !plan::owners_read(tiling, ownership)) return {};
  return [&, rank](const plan::Tile& tile, std::vector<std::byte>& findings) {
    if (!ownership.is_dealt()) {
      const std::vector<plan::Share> shares = ownership.shares(whole(tiling.source().grid), tile.brick, 0);
      if (shares.size() > 1 || shares[0].rank != rank) return false;
    }
    return backlog.note(tile, findings);
  };
}

template <class Value>
Loaded<Value> load_from(const parallel::Communicator& comm, parallel::ThreadPool& pool,
                        const ColumnSource& column_source, OpenColumns& files, const plan::Tiling& tiling,
                        const Allowance& allowance, const std::function<void()>& end_collective_reads,
                        Journal& journal) {
  Loaded<Value> loaded;
  // A probe would have whole chunks computed once more.
  const bool deals_slices =
      comm.size() > 1 && tiling.brick_grids().size() == 1 && is_computed(column_source.source());
  const plan::Ownership ownership =
      deals_slices ? plan::dealt_in_slices(tiling, comm.size())
                   : choose_owners(comm, tiling, *logged_reader<Value>(files, allowance.tiles));
  loaded.report.probed = files.counts();
  journal.end_phase("plan");

  // Rows stay in memory while they fit. The rest overflow, up to a limit.
  std::unique_ptr<RowStore<Value>> store;
  const Index most_overflow = std::max<Index>(
      0, allowance.most_rows - allowance.resident_bytes / (column_source.columns() * bytes_of<Value>));
  std::atomic<Index> unfinished = 0;  // Pieces that are in the store in part, as after a fault.
  const auto keep = [&](const Piece<Value>& piece) {
    ++unfinished;
    store->accept(piece);
    --unfinished;
    if (loaded.overflow->size() <= most_overflow) return;
    throw input_error(
        "{}: one rank has far more valid points than the others, and no memory to keep track of them. Raise "
        "<memory>.",
        column_source.source().subject());
  };
  const auto read_all = [&](const TileLog& logged) {
    files.forget_readers();
    store.reset();
    comm.agree([&] {
      loaded.overflow = make_overflow<Value>(column_source, tiling, allowance);
      store = std::make_unique<RowStore<Value>>(column_source.layout().grid, column_source.columns(),
                                                allowance.resident_bytes, *loaded.overflow);
    });
    Distributor<Value> distributor(comm, tiling, ownership, keep);
    std::vector<std::unique_ptr<TileSource<Value>>> readers(end_collective_reads ? 1 : allowance.threads);
    TileBacklog<Value> backlog(logged, column_source.code());
    const bool defers = logged.log != nullptr && allowance.may_put_off_logging;
    for (auto& reader : readers)
      reader = logged_reader<Value>(files, logged,
                                    defers ? deferrer_to(backlog, tiling, ownership, comm.rank()) : nullptr);
    const auto log_backlog = [&](bool is_needed) {
      readers.clear();
      comm.agree([&] {
        if (is_needed && unfinished == 0 && loaded.overflow->size() == 0) backlog.log_from(*store);
      });
    };
    try {
      distributor.run(pool, tiles_in_order(tiling, ownership, comm.rank(), logged), readers, journal,
                      end_collective_reads);
      if (defers) comm.agree(throw_if_stopped);
    } catch (const parallel::SharedError& error) {
      if (defers && error.kind() == ErrorKind::stopped) log_backlog(true);
      throw;
    }
    if (defers) log_backlog(!logged.log->is_young());
    if (column_source.reduction() == nullptr)
      loaded.step_has_value = distributor.step_has_value(column_source.timeline());
    loaded.report.counts += files.counts();
    loaded.report.bytes_sent = distributor.bytes_sent();
  };
  read_all(allowance.tiles);
  files.check_values(comm);
  const std::vector<std::string> reasons = files.reasons_to_reread(comm);
  for (const std::string& reason : reasons) journal.notice(reason);
  if (!reasons.empty()) read_all({allowance.tiles.log, allowance.tiles.read + " again"});
  loaded.rows = comm.agree([&] { return std::move(*store).finish(); });
  if (loaded.overflow->size() == 0) loaded.overflow.reset();

  if (column_source.reduction() != nullptr) {
    loaded.step_has_value.assign(files.steps().has_value.begin(), files.steps().has_value.end());
    loaded.has_partial_means = comm.sum<Index>(files.steps().has_partial_means ? 1 : 0) > 0;
  }
  comm.all_reduce(loaded.step_has_value, parallel::Reduce::max);
  loaded.report.tiles = tiling.tile_count();
  loaded.report.opens = files.opens();
  return loaded;
}

}  // namespace

template <class Value>
Loaded<Value> load(const parallel::Communicator& comm, parallel::ThreadPool& pool,
                   const ColumnSource& column_source, const plan::Tiling& tiling, const Allowance& allowance,
                   Journal& journal) {
  const dataset::Field& field = column_source.source();
  Loaded<Value> loaded;
  const spec::Input& input = field.input;
  const auto load_with = [&](const io::SharedArray& shared) {
    const auto files = comm.agree([&] { return std::make_unique<OpenColumns>(column_source, shared.array); });
    loaded =
        load_from<Value>(comm, pool, column_source, *files, tiling, allowance, shared.end_reads, journal);
    loaded.report.driver = shared.uses_mpi_io ? "mpi-io" : "posix";
    loaded.report.is_collective = shared.end_reads != nullptr;
    loaded.report.hints = shared.hints;
  };
  if (field.is_hdf5_matrix() && input.io != Io::posix) {
    // Where bricks of one file are dealt, each rank reads its own, and none waits for mail.
    const bool is_collective =
        input.io == Io::collective && plan::Ownership::should_deal(tiling, comm.size());
    io::with_mpi_io(comm, field.files[0].path, field.variable.name, {is_collective, input.io_hints},
                    load_with);
  } else {
    load_with({});
  }
  if (input.io == Io::collective && !loaded.report.is_collective)
    journal.notice(
        "<io collective> applies only to one contiguous HDF5 matrix with points as rows, so reads were "
        "independent.");
  if (!input.io_hints.empty() && loaded.report.driver == "posix")
    journal.notice(
        "<io-hint> applies only to a single HDF5 matrix that is read through MPI-IO, so it had no effect.");
  journal.end_phase("read");
  return loaded;
}

template Loaded<float> load(const parallel::Communicator&, parallel::ThreadPool&, const ColumnSource&,
                            const plan::Tiling&, const Allowance&, Journal&);
template Loaded<double> load(const parallel::Communicator&, parallel::ThreadPool&, const ColumnSource&,
                             const plan::Tiling&, const Allowance&, Journal&);

}  // namespace eofkit::load
