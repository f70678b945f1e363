// Comparing and combining units, through UDUNITS-2.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace eofkit::cf {

/// Whether two texts stand for the same units, as "m/s" and "m s**-1" do and "mW" and "MW" do not. Units that
/// UDUNITS lacks are compared by their terms.
[[nodiscard]] bool are_same_units(std::string_view a, std::string_view b);

/// Whether the text names a unit of measure, such as "K" or "%", and not a count or nothing.
[[nodiscard]] bool is_physical_unit(std::string_view units);

/// As CF spells them: "m/s" by "kg/m^3" is "kg m-2 s-1". Empty if either is.
[[nodiscard]] std::string product_of(std::string_view a, std::string_view b);

/// The units in which a quantity is once its numbers are multiplied by `factor`, whose sign does not count:
/// "Pa" by 0.01 is "hPa", and "mm/s" by 86400 is "mm d-1". Where no usual name fits, they start with a
/// number.
[[nodiscard]] std::string rescaled(std::string_view units, double factor);

struct Quantity {
  double number = 1;
  std::string units;
};

/// "4.1e6", or with units after a blank, "4.1e6 J m-3 K-1".
[[nodiscard]] std::optional<Quantity> parse_quantity(std::string_view text);

}  // namespace eofkit::cf
