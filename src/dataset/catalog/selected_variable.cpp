#include "dataset/catalog/selected_variable.hpp"

namespace eofkit::dataset {

std::vector<AxisSelector> selectors_of(const Field& field) {
  std::vector<AxisSelector> selectors;
  for (Index axis = 0; axis < std::ssize(field.grid.axes); ++axis) selectors.push_back({&field, axis});
  return with(selectors, field.sample_axis.position, AxisSelector{&field});
}

SelectedVariable::SelectedVariable(const Field& field)
    : SelectedVariable(field, field.variable, selectors_of(field), {}) {}

SelectedVariable::SelectedVariable(const Field& field, Variable stored, std::vector<AxisSelector> selectors,
                                   std::vector<SourceFile> files)
    : field_(&field), stored_(std::move(stored)), files_(std::move(files)) {
  if (const auto time = std::ranges::find_if(selectors, &AxisSelector::is_time); time != selectors.end()) {
    time_axis_ = time - selectors.begin();
  } else {
    files_[0].steps = {0};
    files_[0].columns = {0, 1};
  }
  selectors_ = without_time(selectors);
  Shape cropped = grid_ = without_time(stored_.shape);
  if (!files_.empty()) points_.emplace();
  for (Index d = 0; d < std::ssize(grid_); ++d) {
    const AxisSelector selector = selectors_[d];
    if (selector.field == nullptr) continue;
    const Selection& selection = selector.field->selection;
    cropped[d] = selection.cropped_length(selector.axis, grid_[d]);
    if (points_ && cropped[d] < grid_[d])
      points_->keep_along(d, grid_[d], [&](Index i) {
        return !selection.points.places(selector.axis, {i, i + 1}).empty();
      });
  }
  shape_ = with_time<Index>(cropped, std::ssize(field.timeline.samples));
}

std::shared_ptr<const io::Array> SelectedVariable::open(Index file) const {
  const SourceFile& own = files()[file];
  if (own.is_as_stored) return io::RecentFiles::open(own.path)->open(stored_.name);
  return (time_axis_ ? field_->open(own).view : field_->open_grid()).open(stored_.name);
}

std::vector<Index> SelectedVariable::columns_of(Range samples) const {
  std::vector<Index> columns = offsets_of(samples);
  for (Index& column : columns) column = time_axis_ ? field_->timeline.samples[column].column : 0;
  return columns;
}

bool SelectedVariable::has_holes() const {
  return time_axis_ && stored_.dimensions == field_->variable.dimensions &&
         volume(without_time(shape_)) > field_->selected_points;
}

Index SelectedVariable::stored_index(Index axis, Index entry) const {
  const AxisSelector& selector = selectors_[axis];
  return selector.field == nullptr
             ? entry
             : selector.field->selection.stored_index(selector.axis, grid_[axis], entry);
}

Index SelectedVariable::point_at(Index place) const {
  Index point = 0;
  for (Index d = std::ssize(grid_) - 1, stride = 1; d >= 0; stride *= grid_[d--]) {
    const Index length = shape_[time_axis_ && d >= *time_axis_ ? d + 1 : d];
    point += stride * stored_index(d, place % length);
    place /= length;
  }
  return point;
}

}  // namespace eofkit::dataset
