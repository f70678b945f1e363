#pragma once

#include <vector>

#include "load/plan/tiling.hpp"
#include "load/read/open_arrays.hpp"
#include "load/read/piece.hpp"
#include "load/read/screen.hpp"

namespace eofkit::load {

/// What the planner needs to know about a field.
[[nodiscard]] plan::SourceLayout layout_of(const dataset::Field& field);

/// Where tiles come from. One for each reading thread.
template <class Value>
class TileSource {
 public:
  virtual ~TileSource() = default;

  /// The whole tile, with NaN at the points that are not selected, valid until the next call. Errors name the
  /// file.
  [[nodiscard]] virtual Piece<Value> read(const plan::Tile& tile) = 0;
  /// What has been read since the last call.
  [[nodiscard]] virtual io::ReadCounts take_counts() = 0;
};

/// Reads, decodes and masks the tiles of a field as it is stored.
template <class Value>
class TileReader final : public TileSource<Value> {
 public:
  TileReader(OpenArrays& arrays, Screen& screen) : arrays_(arrays), screen_(screen) {}

  [[nodiscard]] Piece<Value> read(const plan::Tile& tile) override;
  [[nodiscard]] io::ReadCounts take_counts() override { return std::exchange(workspace_.counts, {}); }

 private:
  /// For a tile of which every point is selected, and whose steps are consecutive in each file.
  [[nodiscard]] Piece<Value> read_solid(const plan::Tile& tile, std::span<Value> values);
  /// For any other. Only chunks that hold selected values are read.
  [[nodiscard]] Piece<Value> read_sparse(const plan::Tile& tile, std::span<Value> values);
  void pick_from_part(const dataset::SourceFile& file, const plan::Tile& tile, const Box& part,
                      std::span<Value> by_step);
  /// `steps` count within the file.
  void read_box(const dataset::SourceFile& file, Range steps, const Box& points, std::span<Value> values,
                bool is_all_selected);

  OpenArrays& arrays_;
  Screen& screen_;
  io::Workspace workspace_;
  std::vector<Value> values_;
  std::vector<Value> spare_;
};

}  // namespace eofkit::load
