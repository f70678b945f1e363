#include "load/read/tile_reader.hpp"

#include "core/vectorised.hpp"
#include "io/lent/lent_file.hpp"
#include "io/memory_file.hpp"
#include "load/read/announce.hpp"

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

template <class Value>
EOFKIT_VECTORISED void unpack_dense(const Value* stored, cf::Packing packing, std::span<double> map) {
#pragma omp simd
  for (std::size_t i = 0; i < map.size(); ++i) map[i] = packing.unpack(stored[i]);
}

/// Where a point's first step is among lines × steps × the points of a line.
Index start_of(Index position, Index steps, Index line) {
  return position < line ? position : position / line * steps * line + position % line;
}

}  // namespace

template <class Value>
TileReader<Value>::TileReader(OpenVariable& open, bool masks)
    : open_(open),
      variable_(open.variable()),
      findings_(open.add_reader()),
      masks_(masks),
      time_(variable_.time_axis().value_or(0)) {}

template <class Value>
Index TileReader<Value>::line_of(const Box& points) const {
  return volume(Box(points.begin() + time_, points.end()));
}

template <class Value>
Piece<Value> TileReader<Value>::read(const plan::Tile& tile) {
  const std::span<const Value> values = read_in_file_order(tile);
  const Index points = volume(tile.brick);
  const Index steps = tile.columns.size();
  const Index line = line_of(tile.brick);
  if (line == points) return {tile.columns, tile.brick, {0, points}, values.data(), 1, points};
  if (line == 1) return {tile.columns, tile.brick, {0, points}, values.data(), steps, 1};
  const std::span<Value> by_step = room_for(points * steps, spare_);
  for (Index first = 0; first < points; first += line) {
    for (Index step = 0; step < steps; ++step)
      std::copy_n(&values[first * steps + step * line], line, &by_step[step * points + first]);
  }
  return {tile.columns, tile.brick, {0, points}, by_step.data(), 1, points};
}

template <class Value>
bool TileReader<Value>::expect(const plan::Tile& tile) {
  return announce(open_, tile, true);
}

template <class Value>
std::span<Value> TileReader<Value>::read_in_file_order(const plan::Tile& tile) {
  announce(open_, tile, false);
  const Index points = volume(tile.brick);
  if (tile.brick != brick_) {
    brick_ = tile.brick;
    is_all_selected_ = variable_.points().count_in(brick_) == points;
    unit_.reset();
  }
  const std::span<Value> values = room_for(points * tile.columns.size(), values_);
  const std::span<const dataset::SourceFile> files = variable_.timing();
  Index file = variable_.file_at(tile.columns.begin);
  for (Range own = {0, tile.columns.begin}; own.end < tile.columns.end; ++file) {
    own = intersect(tile.columns, files[file].columns);
    require(own == tile.columns || line_of(brick_) == points, "a tile within one file");
    const auto steps =
        std::span(files[file].steps).subspan(own.begin - files[file].columns.begin, own.size());
    const auto share = values.subspan((own.begin - tile.columns.begin) * points, own.size() * points);
    if (const Range hull = {steps.front(), steps.back() + 1}; is_all_selected_ && hull.size() == own.size()) {
      read_solid(file, hull, share);
    } else {
      read_sparse(file, steps, share);
    }
  }
  return values;
}

template <class Value>
void TileReader<Value>::rest() {
  workspace_ = io::Workspace();
  values_ = std::vector<Value>();
  spare_ = std::vector<Value>();
  open_.close_files();
}

template <class Value>
void TileReader<Value>::read_solid(Index file, Range steps, std::span<Value> values) {
  const Index points = volume(brick_);
  const Index batch =
      line_of(brick_) == points ? ceil_div(masking_bytes, points * bytes_of<Value>) : steps.size();
  const Shape& chunk = variable_.files()[file].chunks;
  const Index unit = chunk.empty() || !variable_.time_axis() ? 1 : chunk[time_];
  for (Range part = {0, steps.begin}; part.end < steps.end;) {
    part = {part.end, std::min(round_up(part.end + batch, unit), steps.end)};
    const std::span<Value> own = values.subspan((part.begin - steps.begin) * points, part.size() * points);
    const Screen::Read read = read_box(file, part, brick_, own);
    findings_.screen.mask(read, masks_ ? own : spare_copy(own));
  }
}

template <class Value>
void TileReader<Value>::read_sparse(Index file, std::span<const Index> steps, std::span<Value> values) {
  const dataset::SourceFile& stored = variable_.files()[file];
  if (const Shape unit = units_of(stored); unit != unit_) find_parts(unit);
  std::ranges::fill(values, std::numeric_limits<Value>::quiet_NaN());
  for (const Part& part : parts_) pick_from(part, file, steps, values);
  if (!masks_) cf::mask(stored.encoding, values = spare_copy(values));
  findings_.screen.note<Value>(file, values);
}

template <class Value>
void TileReader<Value>::find_parts(const Shape& unit) {
  unit_ = unit;
  parts_.clear();
  const Shape grid = variable_.without_time(variable_.stored().shape);
  const BlockGrid chunks(grid, unit.empty() ? grid : variable_.without_time(unit));
  for (const Index chunk : chunks.blocks_in(brick_)) {
    Part part = {variable_.points().hull(intersect(chunks.box(chunk), brick_))};
    if (volume(part.box) == 0) continue;
    const Index longest = std::min(run_length(brick_, part.box), line_of(part.box));
    Range open;  // Where the last run can go on.
    variable_.points().for_each_in(part.box, [&](Index position) {
      if (open.empty() || position != open.begin) {
        part.runs.push_back({position, position_in(brick_, part.box, position), 0});
        open = {position, round_up(position + 1, longest)};
      }
      ++part.runs.back().length;
      ++open.begin;
    });
    if (!part.runs.empty()) parts_.push_back(std::move(part));
  }
}

template <class Value>
void TileReader<Value>::pick_from(const Part& part, Index file, std::span<const Index> steps,
                                  std::span<Value> values) {
  const Index points = volume(part.box);
  const Index line = line_of(part.box);
  const Index brick_line = line_of(brick_);
  // Steps are read together unless a whole chunk lies between them, or without chunks enough to be worth a
  // call.
  const Shape& chunk = unit_.value();
  const Index unit = chunk.empty() ? ceil_div(smallest_read, line) : chunk[time_];
  for (Range own; own.end < std::ssize(steps);) {
    own = {own.end, own.end + 1};
    for (; own.end < std::ssize(steps); ++own.end) {
      const Index skipped = steps[own.end] / unit - steps[own.end - 1] / unit;
      if (skipped > 1 || (skipped == 1 && (steps[own.end] - steps[own.begin]) * points > largest_read)) break;
    }
    const Range hull = {steps[own.begin], steps[own.end - 1] + 1};
    const std::span<Value> stored = room_for(hull.size() * points, spare_);
    Screen::Read read = read_box(file, hull, part.box, stored);
    read.is_all_selected = false;
    if (masks_) findings_.screen.mask(read, stored);
    for (const Run& run : part.runs) {
      const Value* from = &stored[start_of(run.in_part, hull.size(), line)];
      Value* to = &values[start_of(run.in_brick, std::ssize(steps), brick_line)];
      for (Index i = own.begin; i < own.end; ++i) {
        for (Index j = 0; j < run.length; ++j)
          to[i * brick_line + j] = from[(steps[i] - hull.begin) * line + j];
      }
    }
    if (!masks_) findings_.screen.mask(read, stored);
  }
}

template <class Value>
Screen::Read TileReader<Value>::read_box(Index file, Range steps, const Box& points,
                                         std::span<Value> values) {
  about(variable_.files()[file].path + ": " + variable_.stored().name,
        [&] { open_.array(file)->read(variable_.with_time(points, steps), values, workspace_); });
  const io::ReadCounts counts = std::exchange(workspace_.counts, {});
  findings_.counts += counts;
  return {file, steps, volume(points) / line_of(points), counts.absent_zeros};
}

template <class Value>
std::span<Value> TileReader<Value>::spare_copy(std::span<const Value> values) {
  const std::span<Value> copy = room_for(std::ssize(values), spare_);
  std::ranges::copy(values, copy.begin());
  return copy;
}

template <class Value>
void unpack(const Value* stored, Index stride, cf::Packing packing, std::span<double> map) {
  if (stride == 1) return unpack_dense(stored, packing, map);
  for (Index i = 0; i < std::ssize(map); ++i) map[i] = packing.unpack(stored[i * stride]);
}

template void unpack(const float*, Index, cf::Packing, std::span<double>);
template void unpack(const double*, Index, cf::Packing, std::span<double>);
template class TileReader<float>;
template class TileReader<double>;

double decoding_bytes(std::span<const dataset::SourceFile> files) {
  Index largest = mebibyte;  // Without chunks, values are converted in steps of this size.
  for (const dataset::SourceFile& file : files) {
    const Index chunk = volume(file.chunks) * size_of(file.type);
    largest = std::max(largest, file.filtered ? chunk : std::min(chunk, io::largest_plain_chunk));
  }
  // A lent array's chunks stay with its lender, if that computes them, and count among the open files.
  if (!files.empty() && io::has_computed_arrays() && io::LentFile::at(files[0].path)) largest = mebibyte;
  // ecCodes holds a message's values several times over, in float64.
  if (!files.empty() && files[0].filtered && io::Mount::origin_of(files[0].path).format == "GRIB")
    largest = std::max(largest, 3 * volume(files[0].chunks) * bytes_of<double>);
  return 2.1 * real(largest) + Screen::bytes_per_file * real(std::ssize(files));
}

}  // namespace eofkit::load
