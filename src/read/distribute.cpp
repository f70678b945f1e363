#include "read/distribute.hpp"

#include <atomic>
#include <cstring>

#include "parallel/mailbox.hpp"
#include "parallel/resources.hpp"
#include "plan/schedule.hpp"
#include "read/tile_reader.hpp"

namespace eofkit::read {
namespace {

constexpr Index window_bytes = 8 * mebibyte;
constexpr Index message_bytes = mebibyte;

/// The start of a message. The values follow densely, in the order that the tile had.
struct Envelope {
  plan::TileId tile;
  Range positions;
  Index point_stride = 0;
  Index step_stride = 0;
};

/// As many threads as can hold a tile and a chunk's two buffers within a fixed allowance, plus a twentieth of
/// the rank's part of the field.
int reading_threads(const plan::Tiling& tiling, int ranks, int threads) {
  if (!parallel::mpi_allows_threads()) return 1;
  const double allowance = real(40 * mebibyte) + tiling.bytes() / ranks / 20;
  return static_cast<int>(
      std::clamp<double>(allowance / (2 * real(tiling.largest_tile_bytes())), 1, threads));
}

template <class Value>
class Distributor {
 public:
  Distributor(const parallel::Communicator& comm, const plan::Tiling& tiling,
              const plan::Ownership& ownership, Sink<Value>& sink)
      : comm_(comm),
        tiling_(tiling),
        ownership_(ownership),
        sink_(sink),
        grid_(whole(tiling.source().grid)),
        tiles_(plan::tiles_read_by(tiling, ownership, comm.rank())),
        column_has_value_(tiling.source().columns()),
        mailbox_(comm, window_bytes,
                 [this](std::span<const std::byte> message) { guarded([&] { receive(message); }); }) {}

  /// Takes tiles until none is left or this rank has failed.
  void work(OpenArrays& arrays, const Journal* journal) {
    TileReader<Value> reader(arrays);
    for (Index next = next_tile_++; next < std::ssize(tiles_) && !failed_; next = next_tile_++) {
      if (journal != nullptr) journal->progress("reading", real(next) / real(std::ssize(tiles_)));
      guarded([&] { deliver(tiles_[next], reader.read(tiling_.tile(tiles_[next]))); });
      mailbox_.serve();
    }
    const std::scoped_lock lock(mutex_);
    counts_ += reader.counts();
  }

  /// Collective. A rank that failed has kept receiving, so that the others reach this point.
  Delivery finish() {
    mailbox_.finish();
    comm_.share_fault(fault_);
    Delivery delivery{{column_has_value_.begin(), column_has_value_.end()}, counts_, bytes_sent_};
    comm_.all_reduce(delivery.column_has_value, parallel::Reduce::max);
    return delivery;
  }

 private:
  template <class Work>
  void guarded(Work&& work) {
    try {
      if (!failed_) work();
    } catch (...) {
      if (!failed_.exchange(true)) fault_ = std::current_exception();
    }
  }

  void deliver(plan::TileId id, const Piece<Value>& tile) {
    note_columns_with_values(tile);
    const std::vector<plan::Share> shares = ownership_.shares(grid_, tile.brick, id.brick);
    const Index points_per_message =
        std::max<Index>(1, message_bytes / bytes_of<Value> / tile.columns.size());
    for (const auto& [rank, positions] : shares) {
      if (rank == comm_.rank()) continue;
      for (Index first = positions.begin; first < positions.end; first += points_per_message) {
        send(rank, id, tile.part(intersect({first, first + points_per_message}, positions)));
      }
    }
    const auto own = std::ranges::find(shares, comm_.rank(), &plan::Share::rank);
    if (own != shares.end()) sink_.accept(tile.part(own->positions));
  }

  void note_columns_with_values(const Piece<Value>& tile) {
    for (Index step = 0; step < tile.columns.size(); ++step) {
      auto& has_value = column_has_value_[tile.columns.begin + step];
      for (Index point = 0; point < tile.positions.end && has_value.load(std::memory_order_relaxed) == 0;
           ++point) {
        if (!std::isnan(tile.series(point)[step * tile.step_stride])) has_value = 1;
      }
    }
  }

  void send(int rank, plan::TileId id, const Piece<Value>& piece) {
    const Index points = piece.positions.size();
    const Index steps = piece.columns.size();
    const bool by_step = piece.point_stride == 1;
    const Envelope envelope{id, piece.positions, by_step ? 1 : steps, by_step ? points : 1};
    const Index run_bytes = (by_step ? points : points * steps) * bytes_of<Value>;
    const Index runs = by_step ? steps : 1;
    mailbox_.post(rank, bytes_of<Envelope> + runs * run_bytes, [&](std::span<std::byte> message) {
      std::memcpy(message.data(), &envelope, sizeof envelope);
      for (Index run = 0; run < runs; ++run) {
        std::memcpy(&message[sizeof envelope + run * run_bytes], piece.values + run * piece.step_stride,
                    run_bytes);
      }
    });
    bytes_sent_ += runs * run_bytes;
  }

  void receive(std::span<const std::byte> message) {
    Envelope envelope;
    std::memcpy(&envelope, message.data(), sizeof envelope);
    const plan::Tile tile = tiling_.tile(envelope.tile);
    sink_.accept({tile.columns, tile.brick, envelope.positions,
                  reinterpret_cast<const Value*>(&message[sizeof envelope]), envelope.point_stride,
                  envelope.step_stride});
  }

  const parallel::Communicator& comm_;
  const plan::Tiling& tiling_;
  const plan::Ownership& ownership_;
  Sink<Value>& sink_;
  Box grid_;
  std::vector<plan::TileId> tiles_;
  std::atomic<Index> next_tile_ = 0;
  std::vector<std::atomic<std::uint8_t>> column_has_value_;
  std::atomic<Index> bytes_sent_ = 0;
  std::atomic<bool> failed_ = false;
  std::exception_ptr fault_;
  std::mutex mutex_;
  storage::ReadCounts counts_;
  parallel::Mailbox mailbox_;
};

}  // namespace

template <class Value>
Delivery distribute(const parallel::Communicator& comm, parallel::ThreadPool& pool, OpenArrays& arrays,
                    const plan::Tiling& tiling, const plan::Ownership& ownership, Sink<Value>& sink,
                    const Journal& journal) {
  Distributor<Value> distributor(comm, tiling, ownership, sink);
  const int threads = reading_threads(tiling, comm.size(), pool.size());
  pool.run([&](int worker) {
    if (worker < threads) distributor.work(arrays, worker == 0 ? &journal : nullptr);
  });
  return distributor.finish();
}

template Delivery distribute(const parallel::Communicator&, parallel::ThreadPool&, OpenArrays&,
                             const plan::Tiling&, const plan::Ownership&, Sink<float>&, const Journal&);
template Delivery distribute(const parallel::Communicator&, parallel::ThreadPool&, OpenArrays&,
                             const plan::Tiling&, const plan::Ownership&, Sink<double>&, const Journal&);

}  // namespace eofkit::read
