// What a modes file says of its spectrum, and of how it was made.
#pragma once

#include "output/saved_modes.hpp"
#include "report/json.hpp"

namespace eofkit::html {

/// The file's values for each of the leading modes, under their own names.
[[nodiscard]] Json describe_spectrum(const output::SavedModes& saved, Index modes);

/// The command, the inputs, the notices, and the other global attributes as pairs of a name and a text. Long
/// lists keep their two ends.
[[nodiscard]] Json describe_run(const output::SavedModes& saved);

}  // namespace eofkit::html
