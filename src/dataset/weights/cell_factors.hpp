// The factors of a weight that vary over several axes, worked out a block of cells at a time.
#pragma once

#include "dataset/catalog/field.hpp"
#include "dataset/grid/cell_values.hpp"
#include "dataset/weights/level_formula.hpp"

namespace eofkit::dataset {

struct CellFactor {
  /// Each rule takes these variables.
  enum class Rule : std::uint8_t {
    value,       ///< A measure. One that varies in time is averaged over the samples.
    inverse,     ///< The reciprocal of one.
    cosine,      ///< Latitudes.
    corners,     ///< The bounds of latitude and of longitude.
    neighbours,  ///< Latitudes and longitudes on a curvilinear grid.
    mesh_faces,  ///< The latitudes and longitudes of a mesh's nodes, or their y and x, and the nodes of each
                 ///< face.
    mesh_nodes,  ///< The same. Each face is shared equally among its nodes.
    formula,     ///< The surfaces of `levels`. Those that vary in time are averaged over the samples.
  };

  Rule rule = Rule::value;
  std::vector<std::string> variables;

  LevelFormula levels;

  void serialize(auto& archive) { archive(rule, variables, levels); }
};

/// The result refers to `field`. `view` is the field's grid view.
[[nodiscard]] CellValues evaluate(const CellFactor& factor, const Field& field, const View& view);

}  // namespace eofkit::dataset
