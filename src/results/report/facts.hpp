// What a modes file says of its spectrum, and of how it was made.
#pragma once

#include "results/modes/saved_modes.hpp"
#include "results/report/json.hpp"

namespace eofkit::html {

/// The file's values for each of the leading modes, under their own names.
[[nodiscard]] Json describe_spectrum(const results::SavedModes& saved, Index modes);

/// The command, the inputs, the notices, and the other global attributes as pairs of a name and a text. Long
/// lists keep their two ends.
[[nodiscard]] Json describe_run(const results::SavedModes& saved);

/// Of a projection: the pattern correlations, and the variance fractions of both analyses.
[[nodiscard]] Json describe_comparison(const results::SavedModes& saved, Index modes);

}  // namespace eofkit::html
