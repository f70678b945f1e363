// How to copy an array from one chunking to another in bounded memory.
//
// If a block that is whole in both chunkings fits, each is read and written by one thread. Otherwise blocks
// of source chunks are read once, and their pieces go to the ranks that own the blocks of target chunks, into
// memory or one scratch file. There is a piece for each pair of blocks that meet, and blocks grow until
// pieces are large.
#pragma once

#include "core/cuts.hpp"

namespace eofkit::plan {

struct RechunkJob {
  Shape shape;
  std::vector<std::vector<Range>>
      source_chunks;  ///< Along each dimension; none where any index can be read alone.
  Shape target_chunk;
  Index value_size = 4;
  Index ranks = 1;
  Index threads = 1;  ///< On each rank.
  Index memory = 0;   ///< Bytes on each rank, for its threads' blocks and its share of the array.
};

enum class Route : std::uint8_t { direct, through_memory, through_scratch };

class Rechunking {
 public:
  /// The memory must be at least `least_block_bytes` for each thread.
  explicit Rechunking(RechunkJob job);

  [[nodiscard]] static Index least_block_bytes(const RechunkJob& job);

  [[nodiscard]] Route route() const { return route_; }
  /// Of whole source chunks. The direct route has none.
  [[nodiscard]] const Cuts& reads() const { return reads_; }
  /// Of whole target chunks. They are dealt out to the ranks.
  [[nodiscard]] const BlockGrid& writes() const { return writes_; }

  /// What one thread holds.
  [[nodiscard]] Index block_bytes() const;
  /// What one rank keeps between reading and writing.
  [[nodiscard]] Index store_bytes() const;
  /// Where in its owner's store the piece starts that a read block has in a written one. It lies there
  /// row-major.
  [[nodiscard]] Index offset_of(Index write, const Box& piece) const;

 private:
  [[nodiscard]] bool plan_direct(Index limit);
  void plan_exchange(Index limit);

  RechunkJob job_;
  Route route_ = Route::direct;
  Cuts reads_;
  BlockGrid writes_;
};

/// Ranges of up to `longest` that cover an axis, made of whole `chunks`, or without those of single entries.
[[nodiscard]] std::vector<Range> joined_chunks(std::span<const Range> chunks, Index length, Index longest);

}  // namespace eofkit::plan
