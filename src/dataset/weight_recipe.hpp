// Where each point's weight comes from. It is settled from metadata, before any field data is read.
#pragma once

#include <string>
#include <vector>

#include "dataset/field.hpp"

namespace eofkit::dataset {

/// A point's weight is the product of all the factors here. Only ratios matter.
struct WeightRecipe {
  struct AlongAxis {
    Index axis = 0;
    std::vector<double> factors;
    void serialize(auto& archive) { archive(axis, factors); }
  };

  Weights kind = Weights::none;  ///< Never `automatic`.
  std::string description;
  std::vector<AlongAxis> along_axes;
  std::string measure;            ///< A variable of cell areas or volumes.
  std::string latitude_variable;  ///< A variable of latitudes, whose cosine counts.
  std::string row_table;          ///< A file of latitudes and thicknesses.

  void serialize(auto& archive) {
    archive(kind, description, along_axes, measure, latitude_variable, row_table);
  }
};

/// Throws an input error if the field cannot support the weights that were asked for.
[[nodiscard]] WeightRecipe choose_weights(const Field& field, Weights wanted, const std::string& row_table,
                                          Journal& journal);

}  // namespace eofkit::dataset
