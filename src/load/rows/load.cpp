#include "load/rows/load.hpp"

#include "io/formats/hdf5/file.hpp"
#include "load/read/probe.hpp"

namespace eofkit::load {
namespace {

/// Keeps rows in memory while they fit. The rest overflow, up to a limit.
template <class Value>
class AllowedStore final : public Sink<Value> {
 public:
  AllowedStore(const ColumnSource& column_source, const plan::Tiling& tiling, const Allowance& allowance)
      : field_(column_source.source()),
        most_overflow_(allowance.most_rows -
                       allowance.resident_bytes / (column_source.columns() * bytes_of<Value>)),
        overflow_(make_overflow(field_, tiling, allowance)),
        store_(column_source.layout().grid, column_source.columns(), allowance.resident_bytes, *overflow_) {}

  void accept(const Piece<Value>& piece) override {
    store_.accept(piece);
    if (overflow_->size() <= std::max<Index>(0, most_overflow_)) return;
    throw input_error(
        "{}: one rank has far more valid points than the others, and no memory to keep track of them. Raise "
        "<memory>.",
        field_.subject());
  }

  void finish(Loaded<Value>& loaded) && {
    loaded.rows = std::move(store_).finish();
    if (overflow_->size() > 0) loaded.overflow = std::move(overflow_);
  }

 private:
  static std::unique_ptr<Overflow<Value>> make_overflow(const dataset::Field& field,
                                                        const plan::Tiling& tiling,
                                                        const Allowance& allowance) {
    if (allowance.scratch.empty()) return overflow_in_source<Value>(field);
    std::vector<Range> slabs;
    for (const plan::Slab& slab : tiling.slabs()) slabs.push_back(slab.columns);
    return overflow_to_scratch<Value>(allowance.scratch, std::move(slabs), allowance.band_rows);
  }

  const dataset::Field& field_;
  Index most_overflow_;
  std::unique_ptr<Overflow<Value>> overflow_;
  RowStore<Value> store_;
};

template <class Value>
Loaded<Value> load_from(const parallel::Communicator& comm, parallel::ThreadPool& pool,
                        const ColumnSource& column_source, OpenColumns& files, const plan::Tiling& tiling,
                        const Allowance& allowance, const std::function<void()>& end_collective_reads,
                        Journal& journal) {
  Loaded<Value> loaded;
  const plan::Ownership ownership = [&] {
    const auto reader = files.reader<Value>();
    plan::Ownership chosen =
        plan::Ownership::should_deal(tiling, comm.size()) ? plan::Ownership::dealt(comm.size())
        : plan::Ownership::should_probe(tiling)           ? balance_by_probing(comm, tiling, *reader)
                                                          : balance_by_selection(tiling, comm.size());
    loaded.report.probed = reader->take_counts();
    return chosen;
  }();
  journal.end_phase("plan");

  std::unique_ptr<AllowedStore<Value>> store;
  const auto read_all = [&] {
    files.forget();
    store.reset();
    comm.agree([&] { store = std::make_unique<AllowedStore<Value>>(column_source, tiling, allowance); });
    return distribute<Value>(comm, pool, end_collective_reads ? 1 : allowance.threads, files, tiling,
                             ownership, *store, journal, end_collective_reads);
  };
  Delivery delivery = read_all();
  files.check_values(comm);
  if (files.lacked_layers(comm)) {
    journal.notice("Some columns of {} lack layers that they have at other times. There the column is a gap.",
                   column_source.source().variable.name);
    const io::ReadCounts first = delivery.counts;
    delivery = read_all();
    delivery.counts += first;
  }
  comm.agree([&] { std::move(*store).finish(loaded); });
  if (column_source.reduction() == nullptr) {
    for (const dataset::Sample& step : column_source.source().timeline.samples)
      loaded.step_has_value.push_back(delivery.column_has_value[step.column]);
  } else {
    loaded.step_has_value = files.step_has_value();
    comm.all_reduce(loaded.step_has_value, parallel::Reduce::max);
    loaded.has_partial_means = comm.sum<Index>(files.has_partial_means() ? 1 : 0) > 0;
  }
  loaded.report.tiles = tiling.tile_count();
  loaded.report.counts = delivery.counts;
  loaded.report.bytes_sent = delivery.bytes_sent;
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
