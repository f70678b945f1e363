// A mesh's cells one by one, whatever its kind.
#pragma once

#include <optional>

#include "regrid/areas/partition.hpp"
#include "regrid/areas/polygon.hpp"
#include "regrid/mesh.hpp"

namespace eofkit::regrid {

enum class Repeats { kept, dropped };

/// A view: the mesh must outlive it.
class Cells {
 public:
  Cells(const Mesh& mesh, Repeats repeats);

  [[nodiscard]] const Shape& shape() const { return mesh_.shape; }
  [[nodiscard]] Index size() const { return mesh_.size(); }
  /// Null unless the mesh is rectilinear. Dropped rows and columns are NaN.
  [[nodiscard]] const Rectilinear* axes() const { return axes_ ? &*axes_ : nullptr; }
  [[nodiscard]] bool have_corners() const { return axes_ || polygons_->corners >= 3; }
  [[nodiscard]] bool are_boxes() const { return axes_ || polygons_->are_boxes; }

  /// Whether it has a place, and is not dropped.
  [[nodiscard]] bool counts(Index cell) const {
    return (is_dropped_.empty() || !is_dropped_[cell]) && centre(cell).exists();
  }
  [[nodiscard]] Place centre(Index cell) const;
  /// The chord from the centre to the farthest corner. Not for a rectilinear mesh.
  [[nodiscard]] double radius(Index cell) const;

  /// If the cells `are_boxes`, and otherwise the next. Either has no area if the cell does not count.
  [[nodiscard]] LatLonBox box(Index cell) const;
  void load(Index cell, Polygon& polygon) const;

  [[nodiscard]] std::vector<double> areas() const;

 private:
  [[nodiscard]] Place corner(Index cell, Index number) const;

  const Mesh& mesh_;
  const Polygons* polygons_;
  std::optional<Rectilinear> axes_;
  std::vector<bool> is_dropped_;
};

/// How the cells of a rectilinear mesh are numbered. A row is an entry of latitude.
struct Numbering {
  Index rows;
  Index columns;
  Index row_stride;
  Index column_stride;

  explicit Numbering(const Rectilinear& axes)
      : rows(std::ssize(axes.latitude.centres)),
        columns(std::ssize(axes.longitude.centres)),
        row_stride(axes.is_latitude_first ? columns : 1),
        column_stride(axes.is_latitude_first ? 1 : rows) {}

  [[nodiscard]] Index cell(Index row, Index column) const {
    return row * row_stride + column * column_stride;
  }
  [[nodiscard]] Index row(Index cell) const { return cell / row_stride % rows; }
  [[nodiscard]] Index column(Index cell) const { return cell / column_stride % columns; }
};

}  // namespace eofkit::regrid
