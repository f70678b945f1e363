#include "dataset/catalog/selected_variable.hpp"

namespace eofkit::dataset {
namespace {

constexpr Index longest_dimension = 1'000'000'000;  ///< Cutting one takes a step for each entry.

// In values.
constexpr Index page = kibibyte;
constexpr Index part_points = 16 * kibibyte;  ///< So few that sums for each of them stay in cache.
constexpr Index part_values = 128 * kibibyte;

}  // namespace

Index Governor::length(Index stored_length) const {
  if (field == nullptr) return stored_length;
  return is_time() ? std::ssize(field->timeline.samples)
                   : field->selection.cropped_length(axis, stored_length);
}

std::vector<Governor> governors_of(const Field& field) {
  std::vector<Governor> governors;
  for (Index axis = 0; axis < std::ssize(field.grid.axes); ++axis) governors.push_back({&field, axis});
  return with(governors, field.sample_axis.position, Governor{&field});
}

SelectedVariable::SelectedVariable(const Field& field)
    : SelectedVariable(field, field.variable, governors_of(field), field.files) {}

SelectedVariable::SelectedVariable(const Field& field, Variable stored, std::vector<Governor> governors,
                                   std::vector<SourceFile> files)
    : field_(&field),
      stored_(std::move(stored)),
      governors_(std::move(governors)),
      files_(std::move(files)),
      chunk_(stored_.rank(), 1) {
  for (Index d = 0; d < stored_.rank(); ++d) {
    shape_.push_back(governors_[d].length(stored_.shape[d]));
    if (governors_[d].is_time()) time_axis_ = d;
    if (shape_[d] <= longest_dimension) continue;
    throw parallel::SharedError(
        input_error("{}: {} has a dimension of length {}, and the limit for this command is {}. Select less.",
                    field.grid_path, stored_.name, shape_[d], longest_dimension));
  }
  has_holes_ = time_axis_ && stored_.dimensions == field.variable.dimensions &&
               volume(without(shape_, *time_axis_)) > field.selected_points;
  for (const SourceFile& file : files_) {
    if (!file.filtered && volume(file.chunks) * size_of(file.type) > io::largest_plain_chunk) continue;
    for (std::size_t d = 0; d < file.chunks.size(); ++d) chunk_[d] = std::max(chunk_[d], file.chunks[d]);
  }
  choose_unit();
}

void SelectedVariable::choose_unit() {
  Shape extent = stored_.shape;
  for (Index& length : extent) length = std::max<Index>(length, 1);
  for (const SourceFile& file : files_) {
    if (time_axis_) extent[*time_axis_] = std::max(extent[*time_axis_], file.steps.back() + 1);
  }
  for (std::size_t d = 0; d < extent.size(); ++d) chunk_[d] = std::min(chunk_[d], extent[d]);
  grain_ = volume(chunk_) > 1 ? chunk_ : BlockGrid::of_size(extent, page).block();
  unit_ = BlockGrid::of_size(extent, grain_, part_points).block();
  if (time_axis_ && unit_[*time_axis_] < extent[*time_axis_]) {
    unit_[*time_axis_] *= std::max<Index>(1, part_values / volume(unit_));
  } else if (!time_axis_ || *time_axis_ > 0) {
    unit_ = BlockGrid::of_size(extent, grain_, part_values).block();
  }
}

Index SelectedVariable::stored_index(Index dimension, Index entry) const {
  const Governor& governor = governors_[dimension];
  if (governor.field == nullptr) return entry;
  if (governor.is_time()) return governor.field->timeline.samples[entry].step;
  return governor.field->selection.stored_index(governor.axis, stored_.shape[dimension], entry);
}

Index SelectedVariable::file_of(const Box& part) const {
  return time_axis_ ? field_->timeline.samples[part[*time_axis_].begin].file : 0;
}

Index SelectedVariable::point_at(Index place) const {
  Index point = 0;
  for (Index d = stored_.rank() - 1, stride = 1; d >= 0; --d) {
    if (d == time_axis_) continue;
    point += stride * stored_index(d, place % shape_[d]);
    place /= shape_[d];
    stride *= stored_.shape[d];
  }
  return point;
}

std::shared_ptr<const io::Array> SelectedVariable::open(Index file) const {
  if (files_[file].is_as_stored) return io::RecentFiles::open(files_[file].path)->open(stored_.name);
  return (time_axis_ ? field_->open(files_[file]).view : field_->open_grid()).open(stored_.name);
}

std::vector<Range> SelectedVariable::cut(Index dimension, Range range, Index unit) const {
  std::vector<Range> ranges;
  const std::span<const Sample> samples = field_->timeline.samples;
  const Index grain = grain_[dimension];
  for (Index entry = range.begin, before = 0; entry < range.end; ++entry) {
    const Index index = stored_index(dimension, entry);
    const bool follows = entry > range.begin && index > before && index / unit == before / unit &&
                         index / grain <= before / grain + 1 &&
                         (dimension != time_axis_ || samples[entry].file == samples[entry - 1].file);
    if (!follows) ranges.push_back({entry, entry});
    ++ranges.back().end;
    before = index;
  }
  return ranges;
}

std::vector<Range> SelectedVariable::chunks_along(Index dimension) const {
  return chunk_[dimension] == 1 ? std::vector<Range>()
                                : cut(dimension, {0, shape_[dimension]}, chunk_[dimension]);
}

Cuts SelectedVariable::parts_of(const Box& box) const {
  std::vector<std::vector<Range>> ranges;
  for (Index d = 0; d < stored_.rank(); ++d) ranges.push_back(cut(d, box[d], unit_[d]));
  return Cuts(std::move(ranges));
}

}  // namespace eofkit::dataset
