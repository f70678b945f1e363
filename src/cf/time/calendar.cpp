#include "cf/time/calendar.hpp"

#include <array>
#include <cmath>

#include "core/text.hpp"

namespace eofkit::cf {
namespace {

constexpr Date last_julian_date = {1582, 10, 4};
constexpr Date first_gregorian_date = {1582, 10, 15};

/// The multiples of `period` in [0, year), counted negatively for negative years.
constexpr Index multiples_before(Index year, Index period) { return floor_div(year + period - 1, period); }

constexpr Index days_before_year(Calendar calendar, Index year) {
  switch (calendar) {
    case Calendar::day_360: return 360 * year;
    case Calendar::no_leap: return 365 * year;
    case Calendar::all_leap: return 366 * year;
    case Calendar::julian: return 365 * year + multiples_before(year, 4);
    default:
      return 365 * year + multiples_before(year, 4) - multiples_before(year, 100) +
             multiples_before(year, 400);
  }
}

/// For every calendar but the standard one, which joins two of these.
constexpr Index uniform_day_number(Calendar calendar, Date date) {
  constexpr std::array days_before_month = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334};
  const Index new_year = days_before_year(calendar, date.year);
  if (calendar == Calendar::day_360) return new_year + Index{30} * (date.month - 1) + date.day - 1;
  const bool after_leap_day = date.month > 2 && days_before_year(calendar, date.year + 1) - new_year == 366;
  return new_year + days_before_month.at(date.month - 1) + (after_leap_day ? 1 : 0) + date.day - 1;
}

Date uniform_date_of(Calendar calendar, Index day) {
  Date date{.year = floor_div(day * 400, days_before_year(calendar, 400)) + 1, .month = 12};
  while (days_before_year(calendar, date.year) > day) --date.year;
  while (uniform_day_number(calendar, date) > day) --date.month;
  date.day += static_cast<int>(day - uniform_day_number(calendar, date));
  return date;
}

constexpr Index reform_day = uniform_day_number(Calendar::julian, last_julian_date) + 1;
constexpr Index reform_shift =
    reform_day - uniform_day_number(Calendar::proleptic_gregorian, first_gregorian_date);

}  // namespace

std::optional<Calendar> parse_calendar(std::string_view name) {
  std::string word = lower(trim(name));
  std::erase_if(word, [](char c) { return c == '_' || c == '-' || c == ' '; });
  if (is_one_of(word, {"", "standard", "gregorian", "utc", "tai"})) return Calendar::standard;
  if (is_one_of(word, {"prolepticgregorian", "iso8601"})) return Calendar::proleptic_gregorian;
  if (word == "julian") return Calendar::julian;
  if (is_one_of(word, {"noleap", "365day", "365days", "365", "gregoriannoleap"})) return Calendar::no_leap;
  if (is_one_of(word, {"allleap", "366day", "366days", "366"})) return Calendar::all_leap;
  if (is_one_of(word, {"360day", "360days", "360d", "360", "thirtydaymonths"})) return Calendar::day_360;
  return std::nullopt;
}

std::string_view name_of(Calendar calendar) {
  constexpr std::array names = {"standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day"};
  return names.at(static_cast<std::size_t>(calendar));
}

Index day_number(Calendar calendar, Date date) {
  if (calendar != Calendar::standard) return uniform_day_number(calendar, date);
  if (date < first_gregorian_date) return uniform_day_number(Calendar::julian, date);
  return uniform_day_number(Calendar::proleptic_gregorian, date) + reform_shift;
}

Date date_of(Calendar calendar, Index day_number) {
  if (calendar != Calendar::standard) return uniform_date_of(calendar, day_number);
  if (day_number < reform_day) return uniform_date_of(Calendar::julian, day_number);
  return uniform_date_of(Calendar::proleptic_gregorian, day_number - reform_shift);
}

bool exists(Calendar calendar, Date date) {
  return date.month >= 1 && date.month <= 12 && date_of(calendar, day_number(calendar, date)) == date;
}

Date month_after(Date date, Index months) {
  const Index month = 12 * date.year + date.month - 1 + months;
  const Index year = floor_div(month, 12);
  return {year, static_cast<int>(month - 12 * year) + 1, 1};
}

Date date_at(Calendar calendar, Instant instant) {
  return date_of(calendar, static_cast<Index>(std::floor(instant / seconds_per_day)));
}

Instant same_date(Instant instant, Calendar from, Calendar to) {
  const Date date = date_at(from, instant);
  return instant + real(day_number(to, date) - day_number(from, date)) * seconds_per_day;
}

std::string format_instant(Calendar calendar, Instant instant) {
  const Index seconds = std::llround(instant);
  const Index day = floor_div(seconds, 86400);
  const Index clock = seconds - day * 86400;
  const Date date = date_of(calendar, day);
  std::string text = fmt::format("{:04}-{:02}-{:02}", date.year, date.month, date.day);
  if (clock != 0) text += fmt::format(" {:02}:{:02}", clock / 3600, clock / 60 % 60);
  if (clock % 60 != 0) text += fmt::format(":{:02}", clock % 60);
  return text;
}

}  // namespace eofkit::cf
