// What a file of fields must hold beside one, so that it has the weights of its source when it is read.
#pragma once

#include "dataset/weights/weight_recipe.hpp"

namespace eofkit::results {

struct CellMeasures {
  /// The edges of the kept cells along an axis that has no bounds, where its centres would now give others.
  struct Edges {
    std::string coordinate;
    std::vector<double> values;
    void serialize(auto& archive) { archive(coordinate, values); }
  };

  std::vector<std::string> copied;  ///< The field's own variables of areas, volumes and thicknesses.
  std::string area;                 ///< Those of them that `cell_measures` names, if any.
  std::string volume;
  std::vector<Edges> edges;
  /// Of a kind other than none if the weights have to be written out, since they come from variables that
  /// vary in time, or from points or nodes that the file lacks.
  dataset::WeightRecipe weights;

  void serialize(auto& archive) { archive(copied, area, volume, edges, weights); }
};

/// A field that has no weights gets what it has.
[[nodiscard]] CellMeasures cell_measures_of(const dataset::Field& field);

}  // namespace eofkit::results
