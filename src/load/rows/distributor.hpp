// Carrying out a plan: every rank reads its tiles and sends each owner its piece.
#pragma once

#include <atomic>
#include <cstring>

#include "load/plan/ownership.hpp"
#include "load/read/read_ahead.hpp"
#include "load/reduce/column_reader.hpp"
#include "parallel/tasks.hpp"

namespace eofkit::load {

template <class Value>
class Distributor {
 public:
  /// Gets this rank's points. Pieces come in any order, from several threads at once, and cover each point
  /// and step once.
  using Sink = std::function<void(const Piece<Value>& piece)>;

  Distributor(const parallel::Communicator& comm, const plan::Tiling& tiling,
              const plan::Ownership& ownership, Sink sink, Index window = parallel::window_bytes)
      : comm_(comm),
        tiling_(tiling),
        ownership_(ownership),
        sink_(std::move(sink)),
        window_(window),
        grid_(whole(tiling.source().grid)),
        column_has_value_(tiling.source().columns()) {}

  /// Collective. Reading, decoding, exchange and storing overlap, and ranks never wait for a common round.
  /// `tiles` are this rank's. Besides the sink, it holds one tile for each of the `readers`, which have a
  /// thread each, and the buffers of an exchange.
  void run(parallel::ThreadPool& pool, std::span<const plan::TileId> tiles,
           std::span<const std::unique_ptr<TileSource<Value>>> readers, const Journal& journal,
           const std::function<void()>& after_reads) {
    ReadAhead ahead(std::ssize(tiles), [&](Index task, int worker) {
      return readers[worker]->expect(tiling_.tile(tiles[task]));
    });
    const auto read_tile = [&](Index task, int worker, parallel::Mailbox& mailbox) {
      ahead.reach(task, worker);
      deliver(mailbox, tiles[task], readers[worker]->read(tiling_.tile(tiles[task])));
    };
    parallel::run_tasks(comm_, pool,
                        {std::ssize(tiles), static_cast<int>(readers.size()), "reading", read_tile,
                         [&](auto message) { receive(message); }, after_reads, window_},
                        journal);
  }

  /// 1 or 0 for each step of a field that is read as it is stored, in this rank's reads.
  [[nodiscard]] std::vector<Index> step_has_value(const dataset::Timeline& timeline) const {
    std::vector<Index> flags;
    for (const dataset::Sample& step : timeline.samples) flags.push_back(column_has_value_[step.column]);
    return flags;
  }
  [[nodiscard]] Index bytes_sent() const { return bytes_sent_; }

 private:
  static constexpr Index message_bytes = mebibyte;

  /// The start of a message. The values follow densely, in the order that the tile had.
  struct Envelope {
    plan::TileId tile;
    Range positions;
    Index point_stride = 0;
    Index step_stride = 0;
  };
  void deliver(parallel::Mailbox& mailbox, plan::TileId id, const Piece<Value>& tile) {
    note_columns_with_values(tile);
    const std::vector<plan::Share> shares = ownership_.shares(grid_, tile.brick, id.brick);
    const Index points_per_message =
        std::max<Index>(1, message_bytes / bytes_of<Value> / tile.columns.size());
    for (const auto& [rank, positions] : shares) {
      if (rank == comm_.rank()) continue;
      for (Index first = positions.begin; first < positions.end; first += points_per_message) {
        send(mailbox, rank, id, tile.part(intersect({first, first + points_per_message}, positions)));
      }
    }
    for (const auto& [rank, positions] : shares) {
      if (rank == comm_.rank()) sink_(tile.part(positions));
    }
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

  void send(parallel::Mailbox& mailbox, int rank, plan::TileId id, const Piece<Value>& piece) {
    const Index points = piece.positions.size();
    const Index steps = piece.columns.size();
    const bool by_step = piece.point_stride == 1;
    const Envelope envelope{id, piece.positions, by_step ? 1 : steps, by_step ? points : 1};
    const Index run_bytes = (by_step ? points : points * steps) * bytes_of<Value>;
    const Index runs = by_step ? steps : 1;
    mailbox.post(rank, bytes_of<Envelope> + runs * run_bytes, [&](std::span<std::byte> message) {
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
    sink_({tile.columns, tile.brick, envelope.positions,
           reinterpret_cast<const Value*>(&message[sizeof envelope]), envelope.point_stride,
           envelope.step_stride});
  }

  const parallel::Communicator& comm_;
  const plan::Tiling& tiling_;
  const plan::Ownership& ownership_;
  Sink sink_;
  Index window_;
  Box grid_;
  std::vector<std::atomic<std::uint8_t>> column_has_value_;
  std::atomic<Index> bytes_sent_ = 0;
};

}  // namespace eofkit::load
