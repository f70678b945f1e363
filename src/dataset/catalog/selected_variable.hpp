// One variable as a user selected it: cropped in space, and joined over the files in order of time.
#pragma once

#include "core/cuts.hpp"
#include "dataset/catalog/field.hpp"

namespace eofkit::dataset {

/// What decides which entries of a dimension are kept. With no field, all are.
struct Governor {
  static constexpr Index samples = -1;

  const Field* field = nullptr;
  Index axis = samples;  ///< Of the field's grid, unless it is the sample axis.

  [[nodiscard]] bool is_time() const { return field != nullptr && axis == samples; }
  [[nodiscard]] Index length(Index stored_length) const;
};

/// Indices count the entries that are kept, unless they are called stored. Every rank must construct the same
/// ones, since a refusal is taken to be shared.
class SelectedVariable {
 public:
  /// The field's own variable.
  explicit SelectedVariable(const Field& field);
  /// Another variable of its view, with a governor for each dimension. `files` say how each of the field's
  /// files stores it, or without time how the first does.
  SelectedVariable(const Field& field, Variable stored, std::vector<Governor> governors,
                   std::vector<SourceFile> files);

  [[nodiscard]] const Field& field() const { return *field_; }
  /// As the first file has it.
  [[nodiscard]] const Variable& stored() const { return stored_; }
  [[nodiscard]] const std::vector<SourceFile>& files() const { return files_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] std::optional<Index> time_axis() const { return time_axis_; }
  /// Whether the selection leaves out points within the shape.
  [[nodiscard]] bool has_holes() const { return has_holes_; }

  [[nodiscard]] Index stored_index(Index dimension, Index entry) const;
  /// The file that holds a part.
  [[nodiscard]] Index file_of(const Box& part) const;
  /// The number in the field's grid of the point at a row-major place of the shape without time.
  [[nodiscard]] Index point_at(Index place) const;
  [[nodiscard]] std::shared_ptr<const io::Array> open(Index file) const;

  /// The ranges of a dimension that lie in one stored chunk; none if any entry can be read alone.
  [[nodiscard]] std::vector<Range> chunks_along(Index dimension) const;
  /// The shape that is cheapest to read whole: a chunk, or without chunks a page.
  [[nodiscard]] const Shape& grain() const { return grain_; }
  /// `box` cut into parts that are each one read of neighbouring chunks of one file.
  [[nodiscard]] Cuts parts_of(const Box& box) const;
  /// The most stored values that the read of a part takes.
  [[nodiscard]] Index part_size() const { return volume(unit_); }

 private:
  /// Cuts `range` where the stored indices cross a multiple of `unit`, or pass over a whole grain.
  [[nodiscard]] std::vector<Range> cut(Index dimension, Range range, Index unit) const;
  void choose_unit();

  const Field* field_;
  Variable stored_;
  std::vector<Governor> governors_;
  std::vector<SourceFile> files_;
  Shape shape_;
  std::optional<Index> time_axis_;
  bool has_holes_ = false;
  Shape chunk_;  ///< The largest among the files.
  Shape grain_;
  Shape unit_;
};

/// A governor for each dimension of the field's variable.
[[nodiscard]] std::vector<Governor> governors_of(const Field& field);

}  // namespace eofkit::dataset
