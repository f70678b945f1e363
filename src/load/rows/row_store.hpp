#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "core/storage/page_buffer.hpp"
#include "load/rows/overflow.hpp"

namespace eofkit::load {

/// This rank's points that have any value, each with its whole series. Rows are reached through pointers, so
/// they can be ordered and dropped without moving.
template <class Value>
struct Rows {
  std::vector<Index>
      points;  ///< Numbers in the grid: those in memory, ascending, then those of the overflow.
  std::vector<Value*> series;  ///< One for each point in memory.
  std::vector<PageBuffer> memory;
};

/// Keeps rows in memory. A point gets its row when its first value arrives, so land takes no memory, and the
/// mask need not be known.
template <class Value>
class RowStore {
 public:
  /// Points that come after the rows have reached `memory_limit` bytes go to `overflow`.
  RowStore(const Shape& grid, Index columns, Index memory_limit, Overflow<Value>& overflow);
  /// Without a limit.
  RowStore(const Shape& grid, Index columns);

  /// Threads may call this at once.
  void accept(const Piece<Value>& piece);

  /// What it has in memory of a whole tile, series after series, in `values`. No piece may arrive meanwhile.
  [[nodiscard]] Piece<Value> gather(Range columns, const Box& brick, std::vector<Value>& values) const;

  [[nodiscard]] Rows<Value> finish() &&;

 private:
  static constexpr Index page_points = 64;

  /// The rows of 64 consecutive points.
  struct Page {
    std::uint64_t held = 0;    ///< A bit for each point that has a row.
    std::vector<Value*> rows;  ///< One for each set bit, in order.
  };

  /// Pages are spread over shards, so that threads seldom wait for the same lock.
  struct Shard {
    std::mutex mutex;
    std::unordered_map<Index, Page> pages;
  };

  /// Stores consecutive points of one page. The first of them has the grid number `first_point`.
  [[nodiscard]] Leftovers store(const Piece<Value>& piece, Range positions, Index first_point);
  /// As many of `points` as there is room for.
  [[nodiscard]] std::uint64_t claim_rows(std::uint64_t points);
  void add_rows(Page& page, std::uint64_t points, bool will_be_filled);
  [[nodiscard]] Value* allocate_row();

  Box grid_;
  Index columns_;
  Index stride_;
  Overflow<Value>* overflow_ = nullptr;
  std::atomic<Index> rows_left_;  ///< Under the memory limit. It only falls, so a point never changes sides.
  std::array<Shard, 64> shards_;

  std::mutex memory_mutex_;
  std::vector<PageBuffer> memory_;
  Range free_rows_;  ///< In the last buffer.
};

}  // namespace eofkit::load
