#pragma once

#include <vector>

#include "plan/tiling.hpp"
#include "read/open_arrays.hpp"
#include "read/piece.hpp"

namespace eofkit::read {

/// What the planner needs to know about a field.
[[nodiscard]] plan::SourceLayout layout_of(const dataset::Field& field);

/// Reads, decodes and masks tiles. One for each reading thread.
template <class Value>
class TileReader {
 public:
  explicit TileReader(OpenArrays& arrays) : arrays_(arrays) {}

  /// The whole tile, valid until the next call. Errors name the file.
  [[nodiscard]] Piece<Value> read(const plan::Tile& tile);

  [[nodiscard]] const storage::ReadCounts& counts() const { return workspace_.counts; }

 private:
  void read_from_file(Index file, Range columns, const Box& brick, std::span<Value> values);

  OpenArrays& arrays_;
  storage::Workspace workspace_;
  std::vector<Value> values_;
  std::vector<Value> reordered_;
};

}  // namespace eofkit::read
