#pragma once

#include "results/report/layout.hpp"

namespace eofkit::html {

/// The maps that make up one pattern: one for each entry of the axes outside the plane, such as levels. They
/// are numbered row-major over those axes, with the levels last.
class Layers {
 public:
  /// Shows all, or `most` that are evenly spread.
  Layers(const dataset::Field& field, const Plane& plane, Index most);

  [[nodiscard]] const std::vector<Index>& axes() const { return axes_; }
  [[nodiscard]] Index total() const { return volume(shape_); }
  [[nodiscard]] Index shown() const { return std::ssize(shown_); }
  /// A layer's position among those shown, or -1.
  [[nodiscard]] Index position_of(Index layer) const;

  /// The last axis, and for each layer shown its label, its level, and the section that it belongs to. With
  /// them go the level's shares of these modes, if the file has those under that name.
  [[nodiscard]] Json describe(const dataset::Field& field, const std::string& shares_name,
                              std::span<const Index> modes) const;

 private:
  std::vector<Index> axes_;
  Shape shape_;
  std::vector<Index> shown_;  ///< Ascending.
};

}  // namespace eofkit::html
