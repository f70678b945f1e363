#include "read/load.hpp"

#include <new>

#include "core/text.hpp"
#include "read/probe.hpp"
#include "storage/hdf5_file.hpp"

namespace eofkit::read {
namespace {

Error too_large(const dataset::Field& field, const std::string& needed, double available) {
  return input_error(
      "{} needs {} of memory for its valid points, and the job has {} free. Run it on more nodes, or select "
      "less.",
      field.subject(), needed, byte_size(available));
}

/// Names the field when the store runs out of room.
template <class Value>
class LimitedStore final : public Sink<Value> {
 public:
  LimitedStore(const dataset::Field& field, Index memory, double job_memory)
      : field_(field), job_memory_(job_memory), store_(field.grid.shape(), field.columns(), memory) {}

  void accept(const Piece<Value>& piece) override {
    try {
      store_.accept(piece);
    } catch (const std::bad_alloc&) {
      throw too_large(field_, "more than a rank's share", job_memory_);
    }
  }

  Rows<Value> finish() && { return std::move(store_).finish(); }

 private:
  const dataset::Field& field_;
  double job_memory_;
  RowStore<Value> store_;
};

template <class Value>
Loaded<Value> load_from(const parallel::Communicator& comm, parallel::ThreadPool& pool, OpenArrays& arrays,
                        Index memory, Journal& journal) {
  const dataset::Field& field = arrays.field();
  const plan::Tiling tiling(layout_of(field), comm.sum<Index>(pool.size()));
  const double job_memory = comm.sum(real(memory));
  const double full_size = tiling.bytes();

  Loaded<Value> loaded;
  const plan::Ownership ownership = [&] {
    TileReader<Value> reader(arrays);
    const double least_size =
        full_size > job_memory ? full_size * least_valid_fraction(comm, tiling, reader) : 0;
    comm.from_root([&] {
      if (least_size > job_memory) throw too_large(field, "at least " + byte_size(least_size), job_memory);
    });
    plan::Ownership chosen =
        plan::Ownership::should_deal(tiling, comm.size()) ? plan::Ownership::dealt(comm.size())
        : plan::Ownership::should_probe(tiling)           ? balance_by_probing(comm, tiling, reader)
                                                          : balance_by_selection(tiling, comm.size());
    loaded.report.probed = reader.counts();
    return chosen;
  }();
  journal.end_phase("plan");

  LimitedStore<Value> store(field, memory, job_memory);
  Delivery delivery = distribute<Value>(comm, pool, arrays, tiling, ownership, store, journal);
  loaded.rows = comm.agree([&] { return std::move(store).finish(); });
  loaded.column_has_value = std::move(delivery.column_has_value);
  loaded.report.tiles = tiling.tile_count();
  loaded.report.counts = delivery.counts;
  loaded.report.bytes_sent = delivery.bytes_sent;
  loaded.report.opens = arrays.opens();
  return loaded;
}

}  // namespace

template <class Value>
Loaded<Value> load(const parallel::Communicator& comm, parallel::ThreadPool& pool,
                   const dataset::Field& field, Index memory, Journal& journal) {
  Loaded<Value> loaded;
  const auto load_with = [&](const std::shared_ptr<const storage::Array>& first) {
    OpenArrays arrays(field, first);
    loaded = load_from<Value>(comm, pool, arrays, memory, journal);
    loaded.report.driver = first && first->uses_mpi_io() ? "mpi-io" : "posix";
  };
  if (field.is_hdf5_matrix()) {
    storage::with_mpi_io(comm, field.files[0].path, field.variable.name, load_with);
  } else {
    load_with(nullptr);
  }
  // In netCDF such chunks hold a missing marker. In plain HDF5, and in some Zarr stores, they pass for data.
  const storage::ReadCounts& counts = loaded.report.counts;
  if (const Index absent =
          comm.sum(field.variable.has_named_dimensions() ? counts.absent_as_data : counts.absent_chunks);
      absent > 0) {
    journal.notice(fmt::format(
        "{} lacks {}, which read as its fill value (usually 0). If that is not data, mask it with --missing.",
        field.subject(), counted(absent, "chunk")));
  }
  journal.end_phase("read");
  return loaded;
}

template Loaded<float> load(const parallel::Communicator&, parallel::ThreadPool&, const dataset::Field&,
                            Index, Journal&);
template Loaded<double> load(const parallel::Communicator&, parallel::ThreadPool&, const dataset::Field&,
                             Index, Journal&);

}  // namespace eofkit::read
