// A tile's record has what was found in it, the runs of its points that have any value, and the values of
// those in the order that the tile had. So land takes no room.

#include "load/reduce/logged_reader.hpp"

#include "core/vectorised.hpp"
#include "io/bytes/byte_source.hpp"

namespace eofkit::load {
namespace {

struct TileShape {
  bool is_by_step = true;          ///< Otherwise each point's steps lie together.
  std::vector<std::int32_t> ends;  ///< Of runs of points, by turns without values and with them.

  void serialize(auto& archive) { archive(is_by_step, ends); }

  /// Calls `visit(place in the tile, count)` for each stretch of values, in order.
  void for_each_stretch(Index steps, Index points, const auto& visit) const {
    const Index length = is_by_step ? 1 : steps;
    for (Index line = 0; line < (is_by_step ? steps : 1); ++line) {
      for (std::size_t run = 1; run < ends.size(); run += 2)
        visit(line * points + ends[run - 1] * length, (ends[run] - ends[run - 1]) * length);
    }
  }
};

template <class Value>
EOFKIT_VECTORISED void flag_values(const Value* line, std::span<std::uint8_t> flags) {
#pragma omp simd
  for (std::size_t i = 0; i < flags.size(); ++i) flags[i] |= static_cast<std::uint8_t>(!std::isnan(line[i]));
}

template <class Value>
TileShape shape_of_tile(const Piece<Value>& tile) {
  TileShape shape = {tile.point_stride == 1};
  const auto points = narrow<std::int32_t>(tile.positions.end);
  std::vector<std::uint8_t> has_value(points);
  for (Index step = 0; step < tile.columns.size() && shape.is_by_step; ++step)
    flag_values(tile.values + step * tile.step_stride, has_value);
  for (std::int32_t point = 0; point < points; ++point) {
    const bool has = shape.is_by_step ? has_value[point] != 0 : tile.has_value(point);
    if (has == (shape.ends.size() % 2 == 0)) shape.ends.push_back(point);
  }
  shape.ends.push_back(points);
  return shape;
}

template <class Value>
class LoggedReader final : public TileSource<Value> {
 public:
  LoggedReader(OpenColumns& files, TileLog tiles, TileDeferrer defer)
      : tiles_(std::move(tiles)),
        defer_(std::move(defer)),
        code_(files.column_source().code()),
        reader_(files.reader<Value>(&findings_)) {}

  Piece<Value> read(const plan::Tile& tile) override {
    if (const auto record = tiles_.log->fetch(tiles_.key_of(tile), bytes_)) return replay(tile, *record);
    Piece<Value> piece;
    std::vector<std::byte> found = findings_.of([&] { piece = reader_->read(tile); });
    if (!defer_ || !defer_(tile, found)) log_tile(tiles_, code_, piece, std::move(found), bytes_);
    return piece;
  }

  bool expect(const plan::Tile& tile) override {
    return tiles_.log->has(tiles_.key_of(tile)) || reader_->expect(tile);
  }

 private:
  Piece<Value> replay(const plan::Tile& tile, std::span<const std::byte> record) {
    findings_.add(record);
    const auto shape = parallel::unpack<TileShape>(record);
    const Index steps = tile.columns.size();
    const Index points = volume(tile.brick);
    values_.assign(steps * points, std::numeric_limits<Value>::quiet_NaN());
    shape.for_each_stretch(steps, points, [&](Index place, Index count) {
      code_.decode(record.data(), count, &values_[place]);
      record = record.subspan(count * code_.size());
    });
    return {tile.columns,
            tile.brick,
            {0, points},
            values_.data(),
            shape.is_by_step ? 1 : steps,
            shape.is_by_step ? points : 1};
  }

  TileLog tiles_;
  TileDeferrer defer_;
  ValueCode code_;
  ReaderFindings findings_;
  std::unique_ptr<TileSource<Value>> reader_;
  std::vector<std::byte> bytes_;
  std::vector<Value> values_;
};

}  // namespace

std::string TileLog::key_of(const plan::Tile& tile) const {
  std::string key = read;
  for (const Range range : with(tile.brick, 0, tile.columns))
    key += fmt::format(" {}:{}", range.begin, range.end);
  return key;
}

template <class Value>
void log_tile(const TileLog& tiles, ValueCode code, const Piece<Value>& tile, std::vector<std::byte> findings,
              std::vector<std::byte>& buffer) {
  const TileShape shape = shape_of_tile(tile);
  append(findings, parallel::pack(shape));
  const std::span<std::byte> room =
      io::room_for(tile.columns.size() * tile.positions.end * code.size(), buffer);
  Index size = 0;
  shape.for_each_stretch(tile.columns.size(), tile.positions.end, [&](Index place, Index count) {
    code.encode(tile.values + place, 1, count, &room[size]);
    size += count * code.size();
  });
  tiles.log->keep(tiles.key_of({tile.columns, tile.brick}), findings, room.first(size));
}

template <class Value>
std::unique_ptr<TileSource<Value>> logged_reader(OpenColumns& files, TileLog tiles, TileDeferrer defer) {
  if (tiles.log == nullptr) return files.reader<Value>();
  return std::make_unique<LoggedReader<Value>>(files, std::move(tiles), std::move(defer));
}

template void log_tile(const TileLog&, ValueCode, const Piece<float>&, std::vector<std::byte>,
                       std::vector<std::byte>&);
template void log_tile(const TileLog&, ValueCode, const Piece<double>&, std::vector<std::byte>,
                       std::vector<std::byte>&);
template std::unique_ptr<TileSource<float>> logged_reader(OpenColumns&, TileLog, TileDeferrer);
template std::unique_ptr<TileSource<double>> logged_reader(OpenColumns&, TileLog, TileDeferrer);

}  // namespace eofkit::load
