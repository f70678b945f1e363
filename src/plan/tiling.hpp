// The source cut into tiles, each read in one go by one rank.
//
// A tile is a slab of consecutive steps times a brick of the grid. Both are made of whole chunks, so no chunk
// is in two tiles.
#pragma once

#include <vector>

#include "core/box.hpp"

namespace eofkit::plan {

struct FileLayout {
  Index steps = 0;
  Shape chunk;  ///< With the sample axis; empty if any part of the file can be read alone.
};

struct SourceLayout {
  Shape grid;             ///< Without the sample axis.
  Index sample_axis = 0;  ///< Where it stands among the stored dimensions.
  Index value_size = 4;   ///< Bytes, as held in memory.
  std::vector<FileLayout> files;

  [[nodiscard]] Index columns() const;
  /// The points that one step has side by side in the file. 1 means that series are contiguous.
  [[nodiscard]] Index points_per_line() const;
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

class Tiling {
 public:
  /// `readers` counts all threads of all ranks. There are several tiles for each where chunks allow.
  Tiling(SourceLayout source, Index readers);

  [[nodiscard]] const SourceLayout& source() const { return source_; }
  [[nodiscard]] const std::vector<Slab>& slabs() const { return slabs_; }
  /// One for each chunking among the files.
  [[nodiscard]] const std::vector<BlockGrid>& brick_grids() const { return brick_grids_; }
  [[nodiscard]] const BlockGrid& bricks_of(Index slab) const { return brick_grids_[slabs_[slab].bricks]; }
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
  void cut_files(Range files, Index first_column, Index readers);

  SourceLayout source_;
  std::vector<Slab> slabs_;
  std::vector<BlockGrid> brick_grids_;
  Index layers_ = 0;
};

/// A slab spans at most this many files, which bounds the number that a rank keeps open.
inline constexpr Index files_per_slab = 16;

}  // namespace eofkit::plan
