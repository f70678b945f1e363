// The levels of a field, and collapsing them.
#pragma once

#include "dataset/field.hpp"

namespace eofkit::dataset {

/// The grid's vertical axis, or without a vertical coordinate the one that only a stated thickness runs
/// along.
[[nodiscard]] std::optional<Index> level_axis(const Field& field);

/// How the levels of each column are summed.
struct Layers {
  Index axis = 0;
  /// Of each stored level, in `units`, and 0 for those that do not count. All 1 if it is stated.
  std::vector<double> thicknesses;
  std::string stated_thickness;  ///< The variable that gives it for each cell, where the axis cannot.
  std::string units;
  std::string description;
  cf::Interval range;  ///< That those which count span, unless their thickness is stated.

  void serialize(auto& archive) { archive(axis, thicknesses, stated_thickness, units, description, range); }
};

/// A layer counts for its part within `range`, the text of --level, which may be empty. Throws an input error
/// if the field has no layers there.
[[nodiscard]] Layers layers_within(const Field& field, const std::string& range, Journal& journal);

/// Narrows the field's selection to the layers that count, and returns the field of its columns. That one
/// serves for weights and outputs, and cannot be read.
[[nodiscard]] Field collapse(Field& field, const Layers& layers);

}  // namespace eofkit::dataset
