// The periods that a filter in time keeps.
#pragma once

#include <optional>
#include <string_view>

namespace eofkit::cf {

struct FilterPeriod {
  enum class Unit { steps, hours, days, months, years };

  double count = 0;
  Unit unit = Unit::steps;
};

/// At least one end is set.
struct PassBand {
  std::optional<FilterPeriod> shortest;
  std::optional<FilterPeriod> longest;
};

/// "120", "20d" or "10y"; and "120:", ":10" or "20d:100d". They throw an input error that blames the option.
[[nodiscard]] FilterPeriod parse_filter_period(std::string_view text, std::string_view option);
[[nodiscard]] PassBand parse_pass_band(std::string_view text, std::string_view option);

}  // namespace eofkit::cf
