// The mean anomaly of a band of latitudes, for --remove-mean. It is a pass of its own over that band, since
// each point's anomaly needs its own climatology wherever the mask changes.
#pragma once

#include "analysis/matrix_plan.hpp"
#include "analysis/pipeline.hpp"
#include "analysis/two_reads/resumption.hpp"
#include "runtime/machine.hpp"

namespace eofkit::analysis {

/// Collective. Of the passes of `band_means`, and of the means for as long as the analysis has them.
[[nodiscard]] Footprints band_footprints(const runtime::Machine& machine, const Pipeline& pipeline,
                                         bool keeps_progress = false);

/// Collective. One for each variable, or none without a band. Their levels are those that are kept of the
/// variable's own grid. What was read is added to `report`.
[[nodiscard]] std::vector<results::Band> band_means(runtime::Machine& machine, Pipeline& pipeline,
                                                    load::ReadReport& report, Journal& journal,
                                                    Resumption resumption = {});

/// The column of a band that goes with each level of the field's rows. The result has no values.
[[nodiscard]] transform::BandMeans band_levels(const transform::TransformedField& transformed);

/// Gives a variable's recipe its band. Throws an input error if that has no value at a step that is used.
void add_band(const results::Band& band, const transform::TransformedField& transformed, StepRecipe& recipe);
/// The same, but such steps become gaps. Returns the first.
[[nodiscard]] std::optional<Index> add_band_with_gaps(const results::Band& band,
                                                      const transform::TransformedField& transformed,
                                                      StepRecipe& recipe);

}  // namespace eofkit::analysis
