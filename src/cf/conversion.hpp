// Taking values from some units to others.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace eofkit::cf {

/// To value × factor + offset.
struct Conversion {
  double factor = 1;
  double offset = 0;
};

/// Empty if there is none, as between fractions by mass and by moles. Only temperatures have an offset. For a
/// salinity, which "psu" also tells, "1" and "ppt" are parts in a thousand.
[[nodiscard]] std::optional<Conversion> conversion_between(std::string_view from, std::string_view to,
                                                           bool is_salinity = false);

/// Empty unless the units are those of a temperature. The offset is 0 for an absolute scale.
[[nodiscard]] std::optional<Conversion> to_kelvins(std::string_view units);

/// A factor between units of different quantities, which holds on a condition.
struct KnownFactor {
  double factor = 1;
  std::string_view condition;  ///< It follows "if".
};

[[nodiscard]] std::optional<KnownFactor> known_factor(std::string_view from, std::string_view to);

}  // namespace eofkit::cf
