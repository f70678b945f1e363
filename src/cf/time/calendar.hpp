// The CF calendars. std::chrono has only the proleptic Gregorian one, which is two days off the standard
// calendar at the common reference date 0001-01-01.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/index.hpp"

namespace eofkit::cf {

enum class Calendar : std::uint8_t {
  standard,  ///< Julian up to 1582-10-04, and Gregorian from the next day, 1582-10-15.
  proleptic_gregorian,
  julian,
  no_leap,
  all_leap,
  day_360,
};

/// Years count through zero in every calendar.
struct Date {
  Index year = 1;
  int month = 1;
  int day = 1;

  friend auto operator<=>(const Date&, const Date&) = default;  // NOLINT(modernize-use-nullptr)
};

/// Seconds since 0000-01-01 in some calendar. Good to 10 microseconds for the present day.
using Instant = double;

inline constexpr double seconds_per_day = 86400;

/// Takes CF's names and common misspellings. An empty name is the standard calendar.
[[nodiscard]] std::optional<Calendar> parse_calendar(std::string_view name);
[[nodiscard]] std::string_view name_of(Calendar calendar);

/// Days since the calendar's 0000-01-01.
[[nodiscard]] Index day_number(Calendar calendar, Date date);
[[nodiscard]] Date date_of(Calendar calendar, Index day_number);
[[nodiscard]] bool exists(Calendar calendar, Date date);

/// The first day of the month that comes `months` after that of `date`.
[[nodiscard]] Date month_after(Date date, Index months);
/// The date of the day in which an instant falls.
[[nodiscard]] Date date_at(Calendar calendar, Instant instant);

/// The instant that has the same date and time in another calendar.
[[nodiscard]] Instant same_date(Instant instant, Calendar from, Calendar to);

/// YYYY-MM-DD, followed by the time of day unless that is midnight.
[[nodiscard]] std::string format_instant(Calendar calendar, Instant instant);

[[nodiscard]] constexpr Index floor_div(Index value, Index divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

}  // namespace eofkit::cf
