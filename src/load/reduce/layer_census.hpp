// Which layers each column has, so that a step that lacks one can be told from the sea floor.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "parallel/communicator.hpp"

namespace eofkit::load {

/// A set of layers is known by the sum of their marks. Most fields have the same set in a column at all
/// times, and are read once. Others are read again, when each column's fullest set is known. Shared by a
/// rank's threads.
class LayerCensus {
 public:
  static constexpr double bytes_per_column = 2;

  LayerCensus(Index columns, Index layers);

  /// Whole and positive, and unlike enough for sets of one size to differ.
  [[nodiscard]] double mark(Index layer) const;
  /// Takes note of a column's set at some step, and returns whether no fuller one is known.
  [[nodiscard]] bool is_whole(Index column, double marks);
  /// Collective. Shares what is known, and returns whether any column has had several sets.
  [[nodiscard]] bool settle(const parallel::Communicator& comm);

 private:
  struct Fullest {
    std::uint16_t marks = 0;
    void merge(Fullest other) { marks = std::max(marks, other.marks); }
  };

  std::vector<Fullest> fullest_;
  double largest_mark_;
  std::atomic<bool> is_uneven_ = false;
};

}  // namespace eofkit::load
