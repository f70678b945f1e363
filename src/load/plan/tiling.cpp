#include "load/plan/tiling.hpp"

namespace eofkit::plan {
namespace {

/// A tile this size stays in cache from decoding to storing, and is still a large request for a file system.
constexpr Index usual_tile_bytes = 2 * mebibyte;
constexpr Index smallest_tile_values = 256;
/// In points. Below this, the reads of single steps get too short.
constexpr Index smallest_useful_brick = 4096;

/// With this many steps, a tile fills whole cache lines of the rows that it is transposed into.
constexpr Index line_steps = 16;
constexpr Index usual_steps = 2 * line_steps;

Shape spatial_chunk(const SourceLayout& source, const FileLayout& file) {
  return file.chunk.empty() ? Shape(source.grid.size(), 1) : without(file.chunk, source.sample_axis);
}

Index step_chunk(const SourceLayout& source, const FileLayout& file) {
  return file.chunk.empty() ? 1 : std::min(file.chunk[source.sample_axis], file.steps);
}

/// The selected steps that share a layer of chunks with `step`.
Range layer_of(const SourceLayout& source, const FileLayout& file, Index step) {
  const Index unit = file.chunk.empty() ? 1 : file.chunk[source.sample_axis];
  const std::vector<Index>& stored = file.stored_steps;
  if (stored.empty()) return intersect({step / unit * unit, (step / unit + 1) * unit}, {0, file.steps});
  const Index start = stored[step] / unit * unit;
  return {count_below(stored, start), count_below(stored, start + unit)};
}

}  // namespace

Bricks::Bricks(BlockGrid blocks, std::shared_ptr<const SourceLayout> source)
    : blocks_(std::move(blocks)), source_(std::move(source)) {
  if (source_->points.is_everything()) return;
  for (const Index number : blocks_.blocks_in(source_->points.hull(whole(source_->grid)))) {
    if (source_->points.count_in(blocks_.box(number)) > 0) numbers_.push_back(number);
  }
}

Index SourceLayout::columns() const {
  Index total = 0;
  for (const FileLayout& file : files) total += file.steps;
  return total;
}

Index SourceLayout::points_per_line() const { return volume(Shape(grid.begin() + sample_axis, grid.end())); }

bool SourceLayout::is_plain() const {
  return points.is_everything() && (points_per_line() == 1 || points_per_line() == volume(grid)) &&
         std::ranges::all_of(files, [](const FileLayout& file) {
           return file.stored_steps.empty() || file.stored_steps.back() - file.stored_steps[0] < file.steps;
         });
}

Tiling::Tiling(SourceLayout source, Index readers, Index tile_limit)
    : source_(std::make_shared<const SourceLayout>(std::move(source))),
      points_(source_->points.count_in(whole(source_->grid))) {
  const std::vector<FileLayout>& files = source_->files;
  for (Index first = 0, end = 0; first < std::ssize(files); first = end) {
    while (end < std::ssize(files) &&
           spatial_chunk(*source_, files[end]) == spatial_chunk(*source_, files[first]))
      ++end;
    cut_files({first, end}, slabs_.empty() ? 0 : slabs_.back().columns.end, readers, tile_limit);
  }
}

void Tiling::cut_files(Range files, Index first_column, Index readers, Index tile_limit) {
  const bool steps_first = source_->points_per_line() == volume(source_->grid);
  const double values_per_reader = real(points_) * real(source_->columns()) / real(readers);
  const auto tile_values =
      static_cast<Index>(std::clamp(values_per_reader / 64, real(smallest_tile_values),
                                    real(std::min(usual_tile_bytes, tile_limit) / source_->value_size)));

  // Series that are contiguous in the file are best read whole.
  Index wanted_steps = std::min(usual_steps, source_->columns());
  for (Index f = files.begin; f < files.end; ++f) {
    const FileLayout& file = source_->files[f];
    wanted_steps = std::max(wanted_steps, steps_first ? step_chunk(*source_, file) : file.steps);
  }
  // With several bricks for each reader, few are shared between owners, and so little has to be exchanged.
  const Index brick_limit =
      source_->has_fixed_bricks
          ? 1
          : std::min(tile_values / wanted_steps, std::max(smallest_useful_brick, points_ / (8 * readers)));
  const BlockGrid bricks =
      BlockGrid::of_size(source_->grid, spatial_chunk(*source_, source_->files[files.begin]), brick_limit);
  auto known = std::ranges::find(brick_grids_, bricks, &Bricks::blocks);
  if (known == brick_grids_.end()) known = brick_grids_.emplace(known, bricks, source_);

  const Index brick_points = volume(bricks.block());
  const auto affordable_values =
      static_cast<Index>(std::min(values_per_reader / 4, real(tile_limit / source_->value_size)));
  Index depth = std::max(tile_values / brick_points, std::min(line_steps, affordable_values / brick_points));
  if (steps_first && depth > line_steps) depth -= depth % line_steps;

  Index column = first_column;
  Index files_in_slab = 0;
  for (Index f = files.begin; f < files.end; ++f) {
    const FileLayout& file = source_->files[f];
    // Only where steps come first can the parts from several files be read into one buffer.
    bool must_start = f == files.begin || !steps_first || files_in_slab == files_per_slab;
    ++files_in_slab;
    for (Index step = 0, size = 0; step < file.steps; step += size, ++layers_) {
      size = layer_of(*source_, file, step).size();
      if (std::exchange(must_start, false) || slabs_.back().columns.size() + size > depth) {
        slabs_.push_back({.columns = {column, column}, .bricks = known - brick_grids_.begin()});
        files_in_slab = 1;
      }
      slabs_.back().columns.end = column += size;
    }
  }
}

Index Tiling::slab_at(Index column) const {
  return std::ranges::upper_bound(slabs_, column, {}, [](const Slab& slab) { return slab.columns.end; }) -
         slabs_.begin();
}

Range Tiling::layer_at(Index column) const {
  Index first = 0;
  auto file = source_->files.begin();
  for (; first + file->steps <= column; ++file) first += file->steps;
  const Range layer = layer_of(*source_, *file, column - first);
  return {first + layer.begin, first + layer.end};
}

Index Tiling::tile_count() const {
  Index count = 0;
  for (const Slab& slab : slabs_) count += brick_grids_[slab.bricks].count();
  return count;
}

Index Tiling::largest_tile_bytes() const {
  Index values = 0;
  for (const Slab& slab : slabs_)
    values = std::max(values, slab.columns.size() * volume(brick_grids_[slab.bricks].blocks().block()));
  return values * source_->value_size;
}

}  // namespace eofkit::plan
