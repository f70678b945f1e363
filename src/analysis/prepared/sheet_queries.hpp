// The mean of a region and each point's moments, where the steps of preparation need whole series.
#pragma once

#include "analysis/prepared/sheet_pass.hpp"
#include "analysis/streaming/group_moments.hpp"
#include "dataset/weights/weight_recipe.hpp"

namespace eofkit::analysis {

// All of these are collective, and are of the field's first variable.

[[nodiscard]] SheetUse use_for_mean(const PreparedField& field);
/// As `AreaMean` gives it.
[[nodiscard]] std::vector<double> mean_of_sheets(PreparedField& field, SheetPass& pass,
                                                 const dataset::WeightRecipe& recipe);

[[nodiscard]] SheetUse use_for_moments();
/// As `GroupMoments` hands them over.
void moments_of_sheets(PreparedField& field, SheetPass& pass, const dataset::SampleGroups& groups,
                       const GroupMoments::Writer& write);

}  // namespace eofkit::analysis
