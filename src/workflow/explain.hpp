#pragma once

#include <string>

#include "dataset/weight_recipe.hpp"
#include "eofkit/eof.hpp"
#include "solve/cost_model.hpp"
#include "workflow/machine.hpp"

namespace eofkit::workflow {

/// What solving would take if every selected point were valid. Sizes are bytes on one rank.
struct Forecast {
  solve::Job job;
  Solver solver = Solver::automatic;
  solve::Estimate cost;
  double matrix = 0;
  double result = 0;
  double total = 0;
};

[[nodiscard]] Forecast forecast(const dataset::Field& field, const SvdOptions& options, int ranks,
                                int threads, Index memory);

/// The plan of `eof` in words, for ranks like this one, from metadata alone. Not collective. The mask is not
/// known, so sizes are upper bounds.
[[nodiscard]] std::string explain(const Machine& machine, const dataset::Field& field,
                                  const dataset::WeightRecipe& weights, const EofRequest& request);

}  // namespace eofkit::workflow
