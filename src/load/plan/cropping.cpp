#include "load/plan/cropping.hpp"

namespace eofkit::plan {
namespace {

// In values.
constexpr Index page = kibibyte;
constexpr Index block_points = 16 * kibibyte;  ///< So few that sums for each of them stay in cache.
constexpr Index usual_tile_size = 128 * kibibyte;

/// Whether one read takes two stored indices: they are in one unit, and no whole grain lies between them.
bool are_read_together(Index before, Index index, Index unit, Index grain) {
  return index >= before && index / unit == before / unit && index / grain <= before / grain + 1;
}

/// Ranges that end wherever an entry does not join the one before it.
template <class Joins>
std::vector<Range> cut_unless(Range entries, Joins joins) {
  std::vector<Range> ranges;
  for (Index entry = entries.begin; entry < entries.end; ++entry) {
    if (entry == entries.begin || !joins(entry)) ranges.push_back({entry, entry});
    ++ranges.back().end;
  }
  return ranges;
}

}  // namespace

Cropping::Cropping(const SourceLayout& source, Shape cropped_grid, StoredIndex stored_index)
    : grid_(std::move(cropped_grid)),
      stored_index_(std::move(stored_index)),
      time_(source.sample_axis),
      chunk_(source.grid.size() + 1, 1) {
  Shape extent = with(source.grid, time_, Index{1});
  for (const FileLayout& file : source.files) {
    steps_.insert(steps_.end(), file.stored_steps.begin(), file.stored_steps.end());
    file_ends_.push_back(std::ssize(steps_));
    extent[time_] = std::max({extent[time_], file.steps, steps_.back() + 1});
    for (std::size_t d = 0; d < file.chunk.size(); ++d) chunk_[d] = std::max(chunk_[d], file.chunk[d]);
  }
  for (Index& length : extent) length = std::max<Index>(length, 1);
  for (std::size_t d = 0; d < extent.size(); ++d) chunk_[d] = std::min(chunk_[d], extent[d]);

  const bool is_fixed = source.has_fixed_bricks;
  grain_ = volume(chunk_) > 1 || is_fixed ? chunk_ : BlockGrid::of_size(extent, page).block();
  unit_ = is_fixed ? grain_ : BlockGrid::of_size(extent, grain_, block_points).block();
  if (unit_[time_] < extent[time_]) {
    unit_[time_] *= std::max<Index>(1, usual_tile_size / volume(unit_));
  } else if (time_ > 0) {
    unit_ = BlockGrid::of_size(extent, grain_, usual_tile_size).block();
  }
}

std::vector<Range> Cropping::cut_axis(Index axis, Range entries, const Shape& unit) const {
  const Index d = axis < time_ ? axis : axis + 1;
  return cut_unless(entries, [&](Index entry) {
    return are_read_together(stored_index_(axis, entry - 1), stored_index_(axis, entry), unit[d], grain_[d]);
  });
}

std::vector<Range> Cropping::cut_columns(std::span<const Index> columns, Index unit) const {
  return cut_unless({0, std::ssize(columns)}, [&](Index i) {
    return columns[i] > columns[i - 1] &&
           columns[i] < *std::ranges::upper_bound(file_ends_, columns[i - 1]) &&
           are_read_together(steps_[columns[i - 1]], steps_[columns[i]], unit, grain_[time_]);
  });
}

Cuts Cropping::blocks(const Box& region) const {
  std::vector<std::vector<Range>> ranges;
  for (Index axis = 0; axis < std::ssize(grid_); ++axis)
    ranges.push_back(cut_axis(axis, region[axis], unit_));
  return Cuts(std::move(ranges));
}

std::vector<std::vector<Range>> Cropping::chunks(std::span<const Index> columns) const {
  std::vector<std::vector<Range>> ranges(chunk_.size());
  for (Index d = 0; d < std::ssize(chunk_); ++d) {
    const Index axis = d < time_ ? d : d - 1;
    if (chunk_[d] > 1)
      ranges[d] = d == time_ ? cut_columns(columns, chunk_[d]) : cut_axis(axis, {0, grid_[axis]}, chunk_);
  }
  return ranges;
}

Box Cropping::hull(const Box& block) const {
  Box box;
  for (Index d = 0; d < std::ssize(block); ++d)
    box.push_back({stored_index_(d, block[d].begin), stored_index_(d, block[d].end - 1) + 1});
  return box;
}

Offsets Cropping::offsets(const Box& block, const Box& stored) const {
  const Shape strides = strides_of(shape_of(stored));
  Offsets offsets(block.size());
  for (Index d = 0; d < std::ssize(block); ++d) {
    for (Index entry = block[d].begin; entry < block[d].end; ++entry)
      offsets[d].push_back((stored_index_(d, entry) - stored[d].begin) * strides[d]);
  }
  return offsets;
}

}  // namespace eofkit::plan
