// The source cut into tiles, each read in one go by one rank.
//
// A tile is a slab of consecutive steps times a brick of the grid. Both are made of whole chunks, so no chunk
// is in two tiles. Under a selection, steps are counted among those selected, bricks shrink to their selected
// points, and bricks that have none are left out.
#pragma once

#include <memory>
#include <vector>

#include "core/point_set.hpp"

namespace eofkit::plan {

struct FileLayout {
  Index steps = 0;  ///< Selected.
  Shape chunk;      ///< With the sample axis; empty if any part of the file can be read alone.
  std::vector<Index> stored_steps;  ///< Where each selected step is in the file; empty if at its own number.
};

struct SourceLayout {
  Shape grid;             ///< Without the sample axis.
  Index sample_axis = 0;  ///< Where it stands among the stored dimensions.
  Index value_size = 4;   ///< Bytes, as held in memory.
  std::vector<FileLayout> files;
  PointSet points;                ///< Selected.
  bool has_fixed_bricks = false;  ///< Each is one chunk, since reading it takes far more than its size.

  [[nodiscard]] Index columns() const;
  /// The points that one step has side by side in the file. 1 means that series are contiguous.
  [[nodiscard]] Index points_per_line() const;
  /// Whether every tile is read as it lies: nothing is left out of it, and its steps come first or last.
  [[nodiscard]] bool is_plain() const;
};

/// The bricks that hold selected points, numbered in row-major order.
class Bricks {
 public:
  Bricks(BlockGrid blocks, std::shared_ptr<const SourceLayout> source);

  [[nodiscard]] const BlockGrid& blocks() const { return blocks_; }
  [[nodiscard]] Index count() const { return numbers_.empty() ? blocks_.count() : std::ssize(numbers_); }
  [[nodiscard]] Box box(Index brick) const {
    return source_->points.hull(blocks_.box(numbers_.empty() ? brick : numbers_[brick]));
  }

 private:
  BlockGrid blocks_;
  std::shared_ptr<const SourceLayout> source_;
  std::vector<Index> numbers_;  ///< Among the blocks; none if every point is selected.
};

struct Slab {
  Range columns;     ///< Among the steps of all files.
  Index bricks = 0;  ///< Which of the tiling's brick grids cuts it.
};

struct TileId {
  Index slab = 0;
  Index brick = 0;
};

struct Tile {
  Range columns;
  Box brick;
};

/// Tiles grow to this size so as to fill whole cache lines of the rows.
inline constexpr Index largest_useful_tile = 16 * mebibyte;

class Tiling {
 public:
  /// `readers` counts all threads of all ranks. There are several tiles for each where chunks allow. Only a
  /// single chunk makes a tile larger than `tile_limit` bytes.
  Tiling(SourceLayout source, Index readers, Index tile_limit = largest_useful_tile);

  [[nodiscard]] const SourceLayout& source() const { return *source_; }
  /// How many points are selected.
  [[nodiscard]] Index points() const { return points_; }
  /// The bytes of their series as held, valid or not.
  [[nodiscard]] double bytes() const {
    return real(points_) * real(source_->columns() * source_->value_size);
  }
  [[nodiscard]] const std::vector<Slab>& slabs() const { return slabs_; }
  /// One for each chunking among the files.
  [[nodiscard]] const std::vector<Bricks>& brick_grids() const { return brick_grids_; }
  [[nodiscard]] const Bricks& bricks_of(Index slab) const { return brick_grids_[slabs_[slab].bricks]; }
  [[nodiscard]] Tile tile(TileId id) const {
    return {slabs_[id.slab].columns, bricks_of(id.slab).box(id.brick)};
  }

  [[nodiscard]] Index slab_at(Index column) const;
  /// The steps of the layer of chunks that holds a column: the fewest that can be read without waste.
  [[nodiscard]] Range layer_at(Index column) const;

  [[nodiscard]] Index tile_count() const;
  [[nodiscard]] Index largest_tile_bytes() const;
  /// How many layers of chunks there are along time.
  [[nodiscard]] Index layers() const { return layers_; }

 private:
  void cut_files(Range files, Index first_column, Index readers, Index tile_limit);

  std::shared_ptr<const SourceLayout> source_;
  Index points_;
  std::vector<Slab> slabs_;
  std::vector<Bricks> brick_grids_;
  Index layers_ = 0;
};

/// A slab spans at most this many files, which bounds the number that a rank keeps open.
inline constexpr Index files_per_slab = 16;

}  // namespace eofkit::plan
