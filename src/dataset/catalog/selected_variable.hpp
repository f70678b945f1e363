// One variable as a user selected it: cropped in space, and joined over the files in order of time.
#pragma once

#include "dataset/catalog/field.hpp"

namespace eofkit::dataset {

/// What decides which entries of a dimension are kept. With no field, all are.
struct AxisSelector {
  static constexpr Index samples = -1;

  const Field* field = nullptr;
  Index axis = samples;  ///< Of the field's grid, unless it is the sample axis.

  [[nodiscard]] bool is_time() const { return field != nullptr && axis == samples; }
};

/// What every read is of. Its grid is all dimensions but time, and without time it is read as one step.
class SelectedVariable {
 public:
  /// The field's own variable.
  explicit SelectedVariable(const Field& field);
  /// Another variable of its view, with a selector for each dimension. `files` say how each of the field's
  /// files stores it, or without time how the first does.
  SelectedVariable(const Field& field, Variable stored, std::vector<AxisSelector> selectors,
                   std::vector<SourceFile> files);

  [[nodiscard]] const Field& field() const { return *field_; }
  /// As the first file has it.
  [[nodiscard]] const Variable& stored() const { return stored_; }
  /// How each stores it.
  [[nodiscard]] std::span<const SourceFile> files() const { return files_.empty() ? field_->files : files_; }
  /// The same files, for their steps and columns.
  [[nodiscard]] std::span<const SourceFile> timing() const { return time_axis_ ? field_->files : files_; }
  [[nodiscard]] Index file_at(Index column) const {
    return time_axis_ ? &field_->file_at(column) - field_->files.data() : 0;
  }
  [[nodiscard]] std::shared_ptr<const io::Array> open(Index file) const;

  /// Of the entries that are kept.
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] std::optional<Index> time_axis() const { return time_axis_; }
  /// A shape or a box without time, and one of the grid with it.
  template <class Item>
  [[nodiscard]] std::vector<Item> without_time(const std::vector<Item>& items) const {
    return time_axis_ ? without(items, *time_axis_) : items;
  }
  template <class Item>
  [[nodiscard]] std::vector<Item> with_time(const std::vector<Item>& items, const Item& time) const {
    return time_axis_ ? with(items, *time_axis_, time) : items;
  }
  /// The column of each of some samples.
  [[nodiscard]] std::vector<Index> columns_of(Range samples) const;

  /// Those of the stored grid that are read.
  [[nodiscard]] const PointSet& points() const { return points_ ? *points_ : field_->selection.points; }
  /// Whether the field's selection leaves out points within the shape.
  [[nodiscard]] bool has_holes() const;
  /// Makes another variable lack those too, as the field's own does.
  void take_holes() {
    if (has_holes()) points_.reset();
  }
  /// Of a kept entry of an axis of the grid.
  [[nodiscard]] Index stored_index(Index axis, Index entry) const;
  /// The number in the stored grid of the point at a row-major place of the cropped one.
  [[nodiscard]] Index point_at(Index place) const;

 private:
  const Field* field_;
  Variable stored_;
  std::vector<SourceFile> files_;  ///< None for the field's own.
  std::optional<Index> time_axis_;
  std::vector<AxisSelector> selectors_;  ///< Of the grid.
  Shape grid_;                           ///< As stored.
  Shape shape_;
  std::optional<PointSet> points_;  ///< Unless they are the field's.
};

/// A selector for each dimension of the field's variable.
[[nodiscard]] std::vector<AxisSelector> selectors_of(const Field& field);

}  // namespace eofkit::dataset
