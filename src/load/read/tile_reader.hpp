// The one reader of stored values, under every command.
#pragma once

#include "load/read/open_variable.hpp"
#include "load/read/piece.hpp"

namespace eofkit::load {

/// Where tiles come from. One for each reading thread.
template <class Value>
class TileSource {
 public:
  virtual ~TileSource() = default;

  /// The whole tile, with NaN at the points that are not selected, valid until the next call. Errors name the
  /// file.
  [[nodiscard]] virtual Piece<Value> read(const plan::Tile& tile) = 0;
  /// Advice, for servers, that it or another reader will read this tile. False if it is too early for that.
  virtual bool expect(const plan::Tile& tile) = 0;
};

/// Reads, decodes, masks and screens the tiles of a variable, across its files. Only the chunks that hold
/// selected values are read.
template <class Value>
class TileReader final : public TileSource<Value> {
 public:
  /// Unless it `masks`, missing values keep their markers.
  explicit TileReader(OpenVariable& open, bool masks = true);

  [[nodiscard]] Piece<Value> read(const plan::Tile& tile) override;
  bool expect(const plan::Tile& tile) override;
  /// The same values in the order of the file: lines × steps × the points of a line.
  [[nodiscard]] std::span<Value> read_in_file_order(const plan::Tile& tile);
  /// Frees its buffers, and lets go of the variable's open files.
  void rest();

 private:
  /// Selected points that lie side by side.
  struct Run {
    Index in_part;
    Index in_brick;
    Index length;
  };
  /// What one chunk has of the brick.
  struct Part {
    Box box;
    std::vector<Run> runs;
  };

  /// If every point of the brick is selected, and the steps are consecutive.
  void read_solid(Index file, Range steps, std::span<Value> values);
  void read_sparse(Index file, std::span<const Index> steps, std::span<Value> values);
  void find_parts(const Shape& unit);
  void pick_from(const Part& part, Index file, std::span<const Index> steps, std::span<Value> values);
  /// `steps` count within the file. The values are yet to be screened.
  [[nodiscard]] Screen::Read read_box(Index file, Range steps, const Box& points, std::span<Value> values);
  [[nodiscard]] std::span<Value> spare_copy(std::span<const Value> values);
  [[nodiscard]] Index line_of(const Box& points) const;

  OpenVariable& open_;
  const dataset::SelectedVariable& variable_;
  OpenVariable::Findings& findings_;
  bool masks_;
  Index time_;
  io::Workspace workspace_;
  std::vector<Value> values_;
  std::vector<Value> spare_;

  // What is known of the last brick, since the next tile often has the same.
  Box brick_;
  bool is_all_selected_ = true;
  std::optional<Shape> unit_;  ///< That it is cut into parts by.
  std::vector<Part> parts_;
};

/// Unpacks as many values as `map` has room for, from every `stride`th stored one.
template <class Value>
void unpack(const Value* stored, Index stride, cf::Packing packing, std::span<double> map);

/// What a reader of these files holds besides two tiles: the chunk being decoded, and its screen.
[[nodiscard]] double decoding_bytes(std::span<const dataset::SourceFile> files);

}  // namespace eofkit::load
