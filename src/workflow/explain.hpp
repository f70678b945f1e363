#pragma once

#include <string>

#include "dataset/weight_recipe.hpp"
#include "workflow/machine.hpp"

namespace eofkit::workflow {

/// The plan of `eof` in words, for ranks like this one, from metadata alone. Not collective. The mask is not
/// known, so sizes are upper bounds.
[[nodiscard]] std::string explain(const Machine& machine, const dataset::Field& field,
                                  const dataset::WeightRecipe& weights, const EofRequest& request);

}  // namespace eofkit::workflow
