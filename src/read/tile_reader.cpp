#include "read/tile_reader.hpp"

namespace eofkit::read {
namespace {

/// Values are masked after about this many bytes, while they are still in the core's own cache.
constexpr Index masking_bytes = 128 * kibibyte;

template <class Value>
std::span<Value> room_for(Index count, std::vector<Value>& buffer) {
  if (std::ssize(buffer) < count) {
    buffer = std::vector<Value>();  // Frees the old buffer first, and keeps the vector from doubling.
    buffer.resize(count);
  }
  return std::span(buffer).first(count);
}

}  // namespace

plan::SourceLayout layout_of(const dataset::Field& field) {
  plan::SourceLayout layout{.grid = field.grid.shape(),
                            .sample_axis = field.sample_axis,
                            .value_size = field.fits_float32() ? bytes_of<float> : bytes_of<double>};
  for (const dataset::SourceFile& file : field.files) {
    const bool is_unit =
        file.filtered || volume(file.chunks) * size_of(file.type) <= storage::largest_plain_chunk;
    layout.files.push_back({file.columns.size(), is_unit ? file.chunks : Shape()});
  }
  return layout;
}

template <class Value>
Piece<Value> TileReader<Value>::read(const plan::Tile& tile) {
  const dataset::Field& field = arrays_.field();
  const Index points = volume(tile.brick);
  const Index steps = tile.columns.size();
  const Index lines = volume(Box(tile.brick.begin(), tile.brick.begin() + field.sample_axis));
  const Index line = points / lines;  // The stored order is lines × steps × line.
  const std::span<Value> values = room_for(points * steps, values_);

  auto file = std::ranges::upper_bound(field.files, tile.columns.begin, {},
                                       [](const dataset::SourceFile& source) { return source.columns.end; });
  for (Index column = tile.columns.begin; column < tile.columns.end;) {
    if (column == file->columns.end) ++file;
    const Index unit = file->chunks.empty() ? 1 : file->chunks[field.sample_axis];
    const Index batch =
        lines == 1 ? round_up(ceil_div(masking_bytes, points * bytes_of<Value>), unit) : steps;
    const Range columns = intersect({column, column + batch}, intersect(tile.columns, file->columns));
    require(lines == 1 || columns == tile.columns, "a tile within one file");
    read_from_file(file - field.files.begin(), columns, tile.brick,
                   values.subspan((column - tile.columns.begin) * points, columns.size() * points));
    column = columns.end;
  }

  if (lines == 1) return {tile.columns, tile.brick, {0, points}, values.data(), 1, points};
  if (line == 1) return {tile.columns, tile.brick, {0, points}, values.data(), steps, 1};
  const std::span<Value> by_step = room_for(points * steps, reordered_);
  for (Index l = 0; l < lines; ++l) {
    for (Index step = 0; step < steps; ++step) {
      std::copy_n(&values[(l * steps + step) * line], line, &by_step[step * points + l * line]);
    }
  }
  return {tile.columns, tile.brick, {0, points}, by_step.data(), 1, points};
}

template <class Value>
void TileReader<Value>::read_from_file(Index file, Range columns, const Box& brick, std::span<Value> values) {
  const dataset::Field& field = arrays_.field();
  const dataset::SourceFile& source = field.files[file];
  const Range steps = {columns.begin - source.columns.begin, columns.end - source.columns.begin};
  about(source.path + ": " + field.variable.name,
        [&] { arrays_.of(file)->read(with(brick, field.sample_axis, steps), values, workspace_); });
  cf::mask(source.encoding, values);
}

template class TileReader<float>;
template class TileReader<double>;

}  // namespace eofkit::read
