// Where each point's weight comes from. It is settled from metadata, before any field data is read.
#pragma once

#include "dataset/weights/cell_sizes.hpp"

namespace eofkit::dataset {

struct WeightRecipe {
  Weights kind = Weights::none;  ///< Never `automatic`.
  std::string description;
  Sizes sizes;  ///< None are found if the weights come from the row table.

  void serialize(auto& archive) { archive(kind, description, sizes); }
};

/// The cosine of latitude, as the recipes say, where that is the area; otherwise the area.
[[nodiscard]] Weights weights_of_an_index(const Field& field);

/// Throws an input error if the field cannot support the weights that were asked for.
[[nodiscard]] WeightRecipe choose_weights(const Field& field, Weights wanted, Journal& journal);

}  // namespace eofkit::dataset
