#include "load/read/tile_reader.hpp"

namespace eofkit::load {
namespace {

/// Values are masked after about this many bytes, while they are still in the core's own cache.
constexpr Index masking_bytes = 128 * kibibyte;
// In values, for the steps of a sparse tile.
constexpr Index smallest_read = 512;
constexpr Index largest_read = mebibyte;

template <class Value>
std::span<Value> room_for(Index count, std::vector<Value>& buffer) {
  if (std::ssize(buffer) < count) {
    buffer = std::vector<Value>();  // Frees the old buffer first, and keeps the vector from doubling.
    buffer.resize(count);
  }
  return std::span(buffer).first(count);
}

/// The file's chunks if they are read whole, and otherwise nothing.
Shape units_of(const dataset::SourceFile& file) {
  return file.filtered || volume(file.chunks) * size_of(file.type) <= io::largest_plain_chunk ? file.chunks
                                                                                              : Shape();
}

std::span<const dataset::SourceFile> files_of(const dataset::Field& field, Range columns) {
  const auto end_of = [](const dataset::SourceFile& file) { return file.columns.end; };
  return {std::ranges::upper_bound(field.files, columns.begin, {}, end_of),
          std::next(std::ranges::lower_bound(field.files, columns.end, {}, end_of))};
}

/// The steps of a file that some columns stand for.
std::span<const Index> steps_of(const dataset::SourceFile& file, Range columns) {
  const Range own = intersect(columns, file.columns);
  return std::span(file.steps).subspan(own.begin - file.columns.begin, own.size());
}

bool are_consecutive(std::span<const Index> steps) {
  return steps.back() - steps.front() + 1 == std::ssize(steps);
}

/// A box is stored as lines × steps × the points of a line.
Index lines_in(const Box& points, Index sample_axis) {
  return volume(Box(points.begin(), points.begin() + sample_axis));
}

}  // namespace

plan::SourceLayout layout_of(const dataset::Field& field) {
  plan::SourceLayout layout{.grid = field.grid.shape(),
                            .sample_axis = field.sample_axis.position,
                            .value_size = field.fits_float32() ? bytes_of<float> : bytes_of<double>,
                            .points = field.selection.points};
  for (const dataset::SourceFile& file : field.files)
    layout.files.push_back({file.columns.size(), units_of(file), file.steps});
  return layout;
}

template <class Value>
Piece<Value> TileReader<Value>::read(const plan::Tile& tile) {
  const dataset::Field& field = arrays_.field();
  const std::span<Value> values = room_for(volume(tile.brick) * tile.columns.size(), values_);
  const bool is_solid =
      field.selection.points.count_in(tile.brick) == volume(tile.brick) &&
      std::ranges::all_of(files_of(field, tile.columns), [&](const dataset::SourceFile& file) {
        return are_consecutive(steps_of(file, tile.columns));
      });
  return is_solid ? read_solid(tile, values) : read_sparse(tile, values);
}

template <class Value>
Piece<Value> TileReader<Value>::read_solid(const plan::Tile& tile, std::span<Value> values) {
  const dataset::Field& field = arrays_.field();
  const Index points = volume(tile.brick);
  const Index steps = tile.columns.size();
  const Index lines = lines_in(tile.brick, field.sample_axis.position);
  const Index line = points / lines;
  const Index batch = lines == 1 ? ceil_div(masking_bytes, points * bytes_of<Value>) : steps;

  std::span<Value> rest = values;
  for (const dataset::SourceFile& file : files_of(field, tile.columns)) {
    const std::span<const Index> own = steps_of(file, tile.columns);
    require(lines == 1 || std::ssize(own) == steps, "a tile within one file");
    const Index unit = file.chunks.empty() ? 1 : file.chunks[field.sample_axis.position];
    for (Range part = {0, own.front()}; part.end <= own.back(); rest = rest.subspan(part.size() * points)) {
      part = {part.end, std::min(round_up(part.end + batch, unit), own.back() + 1)};
      read_box(file, part, tile.brick, rest.first(part.size() * points), true);
    }
  }

  if (lines == 1) return {tile.columns, tile.brick, {0, points}, values.data(), 1, points};
  if (line == 1) return {tile.columns, tile.brick, {0, points}, values.data(), steps, 1};
  const std::span<Value> by_step = room_for(points * steps, spare_);
  for (Index l = 0; l < lines; ++l) {
    for (Index step = 0; step < steps; ++step) {
      std::copy_n(&values[(l * steps + step) * line], line, &by_step[step * points + l * line]);
    }
  }
  return {tile.columns, tile.brick, {0, points}, by_step.data(), 1, points};
}

template <class Value>
Piece<Value> TileReader<Value>::read_sparse(const plan::Tile& tile, std::span<Value> values) {
  const dataset::Field& field = arrays_.field();
  const Shape grid = field.grid.shape();
  std::ranges::fill(values, std::numeric_limits<Value>::quiet_NaN());
  for (const dataset::SourceFile& file : files_of(field, tile.columns)) {
    const Shape unit = units_of(file);
    const BlockGrid parts(grid, unit.empty() ? grid : without(unit, field.sample_axis.position));
    for (const Index part : parts.blocks_in(tile.brick))
      pick_from_part(file, tile, field.selection.points.hull(intersect(parts.box(part), tile.brick)), values);
    const Range own = intersect(tile.columns, file.columns);
    screen_.note<Value>(&file - field.files.data(),
                        values.subspan((own.begin - tile.columns.begin) * volume(tile.brick),
                                       own.size() * volume(tile.brick)));
  }
  return {tile.columns, tile.brick, {0, volume(tile.brick)}, values.data(), 1, volume(tile.brick)};
}

template <class Value>
void TileReader<Value>::pick_from_part(const dataset::SourceFile& file, const plan::Tile& tile,
                                       const Box& part, std::span<Value> by_step) {
  struct Pick {
    Index line;
    Index along_line;
    Index in_tile;
  };
  const dataset::Field& field = arrays_.field();
  if (volume(part) == 0) return;
  const Index line = volume(part) / lines_in(part, field.sample_axis.position);
  std::vector<Pick> picks;
  field.selection.points.for_each_in(part, [&](Index position) {
    picks.push_back({position / line, position % line, position_in(tile.brick, part, position)});
  });
  if (picks.empty()) return;

  // Steps are read together unless a whole chunk lies between them, or without chunks enough to be worth a
  // call.
  const Index unit =
      units_of(file).empty() ? ceil_div(smallest_read, line) : file.chunks[field.sample_axis.position];
  const std::span<const Index> steps = steps_of(file, tile.columns);
  const Index points = volume(tile.brick);
  Value* to = &by_step[(std::max(file.columns.begin, tile.columns.begin) - tile.columns.begin) * points];
  for (auto step = steps.begin(); step != steps.end();) {
    const auto last = std::adjacent_find(step, steps.end(), [&](Index a, Index b) {
      return b / unit != a / unit && (b / unit > a / unit + 1 || (b - *step) * volume(part) > largest_read);
    });
    const Range run = {*step, (last == steps.end() ? steps.back() : *last) + 1};
    const std::span<Value> stored = room_for(run.size() * volume(part), spare_);
    read_box(file, run, part, stored, false);
    for (; step != steps.end() && run.contains(*step); ++step, to += points) {
      for (const Pick& pick : picks)
        to[pick.in_tile] = stored[(pick.line * run.size() + *step - run.begin) * line + pick.along_line];
    }
  }
}

template <class Value>
void TileReader<Value>::read_box(const dataset::SourceFile& file, Range steps, const Box& points,
                                 std::span<Value> values, bool is_all_selected) {
  const dataset::Field& field = arrays_.field();
  const Index number = &file - field.files.data();
  const Index axis = field.sample_axis.position;
  workspace_.counts.absent_zeros = 0;
  about(file.path + ": " + field.variable.name,
        [&] { arrays_.of(number)->read(with(points, axis, steps), values, workspace_); });
  screen_.mask({number, steps, lines_in(points, axis), workspace_.counts.absent_zeros, is_all_selected},
               values);
}

template class TileReader<float>;
template class TileReader<double>;

}  // namespace eofkit::load
