// The mean anomaly of a band of latitudes, for --remove-mean. It is a pass of its own over that band, since
// each point's anomaly needs its own climatology wherever the mask changes.
#pragma once

#include "workflow/eof_plan.hpp"
#include "workflow/machine.hpp"
#include "workflow/study.hpp"

namespace eofkit::workflow {

/// The least that `band_means` needs to have spare. Not collective.
[[nodiscard]] double least_band_bytes(const Machine& machine, const Study& study, Index spare);

/// Collective. One for each variable, or none without a band. Their levels are those that are kept of the
/// variable's own grid. What was read is added to `report`.
[[nodiscard]] std::vector<output::Band> band_means(Machine& machine, Study& study, read::ReadReport& report,
                                                   Journal& journal);

/// The column of a band that goes with each level of the subject's rows. The result has no values.
[[nodiscard]] prepare::BandMeans band_levels(const dataset::Subject& subject);

/// Gives a variable's recipe its band. Throws an input error if that has no value at a step that is used.
void add_band(const output::Band& band, const dataset::Subject& subject, StepRecipe& recipe);

}  // namespace eofkit::workflow
