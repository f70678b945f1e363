#pragma once

#include "dataset/weights/weight_recipe.hpp"
#include "load/queries/survey.hpp"

namespace eofkit::load {

/// What a rank holds for each point whose weight it has at hand.
inline constexpr double bytes_per_weight = 40;

/// Collective. At each sample, the weighted mean of the values that are present, or NaN. A rank holds weights
/// for about `most_points` at a time, and at least for a block.
[[nodiscard]] std::vector<double> region_mean(Survey& survey, const dataset::WeightRecipe& recipe,
                                              Index most_points, Journal& journal);

}  // namespace eofkit::load
