// The grid cut into bands, which all ranks read together for all steps, one band at a time.
#pragma once

#include "load/plan/ownership.hpp"

namespace eofkit::plan {

/// A band is a run of bricks. Those are dealt out in slices, so that every rank has an even share of each
/// band, wherever its land lies.
class Banding {
 public:
  /// Bands are as wide as `rows` on each rank allow, and at least one brick. It refers to the tiling, which
  /// must have a single grid of bricks.
  Banding(const Tiling& tiling, int ranks, Index rows);

  [[nodiscard]] Index count() const { return ceil_div(bricks_.count(), width_); }
  [[nodiscard]] Range bricks_of(Index band) const {
    return intersect({band * width_, (band + 1) * width_}, {0, bricks_.count()});
  }
  [[nodiscard]] Ownership ownership() const { return Ownership::dealt(ranks_, slices()); }

  /// The most points, valid or not, that a rank has of one band, and of all.
  [[nodiscard]] Index band_rows() const;
  [[nodiscard]] Index most_rows() const;
  /// Those points of a rank, ascending. Some may not be selected.
  [[nodiscard]] std::vector<Index> points_of(int rank) const;

  /// Over all ranks, each of the band's tiles occurs once. Whole series are read by their owners, and
  /// otherwise each rank reads a stretch of time.
  [[nodiscard]] std::vector<TileId> tiles_read_by(Index band, int rank) const;

 private:
  /// Of each brick.
  [[nodiscard]] Index slices() const;

  const Tiling& tiling_;
  const Bricks& bricks_;
  int ranks_;
  Index largest_brick_ = 1;  ///< In points.
  Index width_ = 1;          ///< Bricks in a band.
};

}  // namespace eofkit::plan
