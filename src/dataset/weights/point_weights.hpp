#pragma once

#include <span>
#include <vector>

#include "dataset/weights/weight_recipe.hpp"

namespace eofkit::dataset {

/// Collective. The weights of this rank's `points`, scaled to sum to 1 over all ranks, or all 1
/// for no weights. Sources are streamed, so no rank holds a value for every point of the grid. A point whose
/// sum of `squares` is 0, as on land, needs no size.
[[nodiscard]] std::vector<double> weights_at(const parallel::Communicator& comm, const Field& field,
                                             const WeightRecipe& recipe, std::span<const Index> points,
                                             std::span<const double> squares = {});

/// Collective. The same without the scaling. A weight that cannot be used is NaN, or an input error where
/// `has_data(i)`.
[[nodiscard]] std::vector<double> sizes_at(const parallel::Communicator& comm, const Field& field,
                                           const WeightRecipe& recipe, std::span<const Index> points,
                                           const std::function<bool(Index)>& has_data = {});

}  // namespace eofkit::dataset
