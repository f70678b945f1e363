// UDUNITS-2, and the spellings that it needs.
#pragma once

#include "cf/conversion.hpp"

namespace eofkit::cf {

/// Longer texts are not parsed, since std::regex recurses once for each character.
inline constexpr std::size_t longest_units = 200;

/// What climate files mean by words that UDUNITS lacks or takes for something else, such as coulombs and
/// millibarns.
[[nodiscard]] std::string as_meant(std::string_view units);

/// Empty unless UDUNITS knows both, as they are spelt, and a straight line leads from one to the other.
[[nodiscard]] std::optional<Conversion> udunits_conversion(const std::string& from, const std::string& to);

}  // namespace eofkit::cf
