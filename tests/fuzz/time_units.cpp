// Three lines: a calendar, time units and a value.

#include "cf/time/time_units.hpp"

#include <cmath>

#include "core/text.hpp"
#include "harness.hpp"

void eofkit::fuzz::run(std::string_view input) {
  const auto calendar = cf::parse_calendar(take_until(input, "\n")).value_or(cf::Calendar::standard);
  const std::string_view text = take_until(input, "\n");
  const auto units = cf::TimeUnits::parse(text, calendar);
  if (!units) return;
  require(cf::TimeUnits::resembles(text), "that time units look like time units");
  const auto instant = units->decode(parse_number(input).value_or(0));
  if (!instant) return;
  const auto day = static_cast<Index>(std::floor(*instant / cf::seconds_per_day));
  const cf::Date date = cf::date_of(calendar, day);
  require(cf::exists(calendar, date) && cf::day_number(calendar, date) == day, "a date for each day");
  require(!cf::format_instant(calendar, *instant).empty(), "a spelling for each instant");
}
