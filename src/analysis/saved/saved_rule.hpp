#pragma once

#include "methods/projection/series_rule.hpp"
#include "results/modes/saved_modes.hpp"

namespace eofkit::analysis {

/// Collective. The rule of saved modes for these samples. Where the modes depend on the order of the samples,
/// it throws an input error for steps that are uneven, of another length, or too few in a row.
[[nodiscard]] methods::SeriesRule rule_for(const parallel::Communicator& comm,
                                           const results::SavedModes& saved, const dataset::Timeline& samples,
                                           bool removes_own_mean);

}  // namespace eofkit::analysis
