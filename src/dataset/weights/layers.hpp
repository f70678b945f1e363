// The levels of a field, and collapsing them.
#pragma once

#include "dataset/catalog/field.hpp"
#include "dataset/weights/level_formula.hpp"

namespace eofkit::dataset {

/// The grid's vertical axis, or without a vertical coordinate the one that only a stated thickness runs
/// along.
[[nodiscard]] std::optional<Index> level_axis(const Field& field);

/// How the levels of each column are summed.
struct Layers {
  Index axis = 0;
  /// Of each stored level, in `units`, and 0 for those that do not count. Where cells have a thickness of
  /// their own, it is what that is multiplied by.
  std::vector<double> thicknesses;
  std::string units;
  std::string description;
  cf::Interval range;  ///< That those which count span, or that columns are cut to. Otherwise open.

  /// The variables whose product is each cell's thickness, or the surfaces of the formula that gives it.
  std::vector<std::string> variables;
  std::optional<LevelFormula> formula;
  /// For each level, the part of that thickness that counts, from the face that is nearer to zero.
  std::vector<cf::Interval> parts;

  bool is_volume_over_area = false;  ///< Then the first of the variables is divided by the second.
  /// Whether each column is cut to the range by the running sum of its thicknesses, from the first level.
  bool cuts_by_sum = false;

  [[nodiscard]] bool vary_by_cell() const { return formula || !variables.empty(); }
  void serialize(auto& archive) {
    archive(axis, thicknesses, units, description, range, variables, formula, parts, is_volume_over_area,
            cuts_by_sum);
  }
};

/// Whether the text of --level is in metres or hPa although the axis is a fraction, as sigma is.
[[nodiscard]] bool is_physical_range(const spec::Levels& range, const Axis& axis);

/// A sentence on why the layers of an axis with this formula, or of one that only numbers them, have no
/// thickness.
[[nodiscard]] std::string unknown_thickness(const Axis& axis, const std::optional<LevelFormula>& formula);

/// A layer counts for its part within `range`, if there is one. Throws an input error
/// if the field has no layers there.
[[nodiscard]] Layers layers_within(const Field& field, const spec::Levels& range, Journal& journal);

/// Narrows the field's selection to the layers that count, and returns the field of its columns. That one
/// serves for weights and outputs, and cannot be read.
[[nodiscard]] Field collapse(Field& field, const Layers& layers);

}  // namespace eofkit::dataset
