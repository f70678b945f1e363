// Tiles for a pass whose results lie on the cropped grid, which has only the kept entries of each axis.
//
// A tile is a block of that grid times a stretch of columns, and is one read of neighbouring chunks of one
// file. Unlike a `Tiling`'s bricks, the blocks are the same for all files, and cover the cropped grid.
#pragma once

#include <functional>

#include "core/cuts.hpp"
#include "load/plan/tiling.hpp"

namespace eofkit::plan {

class Cropping {
 public:
  /// For an entry of an axis of the cropped grid. Indices ascend, except at a seam.
  using StoredIndex = std::function<Index(Index axis, Index entry)>;

  Cropping(const SourceLayout& source, Shape cropped_grid, StoredIndex stored_index);

  [[nodiscard]] const Shape& grid() const { return grid_; }
  /// What is cheapest to read whole, in the stored grid and in steps: a chunk, or without chunks a page.
  [[nodiscard]] Shape grain() const { return without(grain_, time_); }
  [[nodiscard]] Index grain_steps() const { return grain_[time_]; }
  /// The most stored values that the read of a tile takes.
  [[nodiscard]] Index tile_size() const { return volume(unit_); }

  [[nodiscard]] Cuts blocks(const Box& region) const;
  /// Cuts a list of columns into stretches, and returns their positions in it.
  [[nodiscard]] std::vector<Range> stretches(std::span<const Index> columns) const {
    return cut_columns(columns, unit_[time_]);
  }
  /// The ranges of each axis, with those `columns` as the sample axis, that lie in one stored chunk; none
  /// where any entry can be read alone.
  [[nodiscard]] std::vector<std::vector<Range>> chunks(std::span<const Index> columns) const;

  /// The box of the stored grid that a block spans.
  [[nodiscard]] Box hull(const Box& block) const;
  /// Where the points of a block are among those of a box of the stored grid.
  [[nodiscard]] Offsets offsets(const Box& block, const Box& stored) const;

 private:
  [[nodiscard]] std::vector<Range> cut_axis(Index axis, Range entries, const Shape& unit) const;
  [[nodiscard]] std::vector<Range> cut_columns(std::span<const Index> columns, Index unit) const;

  Shape grid_;
  StoredIndex stored_index_;
  Index time_;
  std::vector<Index> file_ends_;  ///< In columns.
  std::vector<Index> steps_;      ///< Of each column, in its file.
  Shape chunk_;                   ///< The largest among the files. It has the sample axis, as the next do.
  Shape grain_;
  Shape unit_;
};

}  // namespace eofkit::plan
