#pragma once

#include <string_view>

namespace eofkit::cf {

/// Whether two texts are spellings of the same units, as "Pa" and "Pascals" or "m/s" and "m s**-1" are. It
/// knows the spellings that are common in climate data, and converts nothing.
[[nodiscard]] bool are_same_units(std::string_view a, std::string_view b);

}  // namespace eofkit::cf
