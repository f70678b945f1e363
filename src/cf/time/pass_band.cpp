#include "cf/time/pass_band.hpp"

#include <cmath>

#include "core/text.hpp"

namespace eofkit::cf {

FilterPeriod parse_filter_period(std::string_view text, std::string_view option) {
  using Unit = FilterPeriod::Unit;
  const std::size_t digits = text.find_last_of("0123456789.") + 1;
  const double count = parse_number(text.substr(0, digits)).value_or(0);
  if (!(count > 0 && std::isfinite(count)))
    throw input_error("<{}> takes periods above 0, such as 120, 20d or 10y, and not '{}'.", option, text);
  const std::string unit = lower(trim(text.substr(digits)));
  if (is_one_of(unit, {"", "step", "steps"})) return FilterPeriod{count, Unit::steps};
  if (is_one_of(unit, {"h", "hr", "hour", "hours"})) return FilterPeriod{count, Unit::hours};
  if (is_one_of(unit, {"d", "day", "days"})) return FilterPeriod{count, Unit::days};
  if (is_one_of(unit, {"m", "mo", "mon", "month", "months"})) return FilterPeriod{count, Unit::months};
  if (is_one_of(unit, {"y", "yr", "year", "years"})) return FilterPeriod{count, Unit::years};
  throw input_error("<{}>: the unit of '{}' is not clear. Write h, d, mo or y, or none for steps.", option,
                    text);
}

PassBand parse_pass_band(std::string_view text, std::string_view option) {
  const std::size_t colon = text.find(':');
  if (std::ranges::count(text, ':') != 1 || trim(text) == ":") {
    throw input_error(
        "<{}> takes SHORT:LONG, such as 10y: for a low-pass, :10d for a high-pass or 20d:100d for a band, "
        "and not '{}'.",
        option, text);
  }
  const auto period_at = [&](std::string_view end) {
    return end.empty() ? std::nullopt : std::optional(parse_filter_period(end, option));
  };
  return {period_at(trim(text.substr(0, colon))), period_at(trim(text.substr(colon + 1)))};
}

}  // namespace eofkit::cf
