#pragma once

#include <string>

#include "dataset/weight_recipe.hpp"
#include "eofkit/eof.hpp"
#include "workflow/machine.hpp"

namespace eofkit::workflow {

/// The plan of `eof` in words, for ranks like this one with `spare` bytes. Not collective. The mask is not
/// known, so sizes are upper bounds.
[[nodiscard]] std::string explain(const Machine& machine, Index spare, const dataset::Field& field,
                                  const dataset::WeightRecipe& weights, const EofRequest& request);

/// The same for a command that makes a streaming pass, and needs at least `least` bytes.
[[nodiscard]] std::string explain_query(const Machine& machine, const dataset::Field& field, double least,
                                        Index spare);

}  // namespace eofkit::workflow
