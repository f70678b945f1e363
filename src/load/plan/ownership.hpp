// Which rank keeps which points. The aim is an equal number of valid points for each.
#pragma once

#include <span>
#include <vector>

#include "load/plan/tiling.hpp"

namespace eofkit::plan {

/// The points of one brick that go to one rank.
struct Share {
  int rank = 0;
  Range positions;  ///< Row-major within the brick.
};

class Ownership {
 public:
  /// Whole bricks are dealt out like cards, which balances any mask without knowing it, given enough bricks.
  /// With several `slices`, each brick is first cut into so many, and those are dealt and numbered as bricks.
  [[nodiscard]] static Ownership dealt(int ranks, Index slices = 1);

  /// Each rank gets one range of the grid. `valid` counts the valid points in bins of `bin_size` points.
  [[nodiscard]] static Ownership balanced(int ranks, Index points, std::span<const Index> valid,
                                          Index bin_size);

  /// Whether to deal. That is better where finding the mask would mean decoding much of the source twice.
  [[nodiscard]] static bool should_deal(const Tiling& tiling, int ranks);

  /// Whether to look at the data before balancing. For a small job with few layers, imbalance costs less.
  [[nodiscard]] static bool should_probe(const Tiling& tiling);

  [[nodiscard]] int ranks() const { return ranks_; }
  [[nodiscard]] bool is_dealt() const { return boundaries_.empty(); }
  /// Where bricks are dealt, a rank's brick in a round of the deal. It can be beyond the last.
  [[nodiscard]] Index dealt_brick(int rank, Index round) const;

  /// The most points, valid or not, in a rank's range.
  [[nodiscard]] Index widest_range() const;

  /// In order of position, covering the brick. `grid` is the box of all points, and `box` that of the brick.
  [[nodiscard]] std::vector<Share> shares(const Box& grid, const Box& box, Index brick) const;

 private:
  int ranks_ = 1;
  Index slices_ = 1;
  std::vector<Index> boundaries_;  ///< Rank r has the points from entry r up to entry r + 1.
};

}  // namespace eofkit::plan
