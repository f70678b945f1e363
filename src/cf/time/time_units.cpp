#include "cf/time/time_units.hpp"

#include <array>
#include <cmath>

#include "cf/time/scanner.hpp"

namespace eofkit::cf {
namespace {

constexpr double farthest_instant = 1e8 * 366 * seconds_per_day;

struct TimeUnit {
  std::string_view name;
  std::string_view short_forms;
  double length;
  bool in_months;
  bool portable;
};

constexpr std::array units = {
    TimeUnit{"nanosecond", "ns", 1e-9, false, false},
    TimeUnit{"microsecond", "us", 1e-6, false, true},
    TimeUnit{"millisecond", "ms msec", 1e-3, false, true},
    TimeUnit{"second", "s sec", 1, false, true},
    TimeUnit{"minute", "min", 60, false, true},
    TimeUnit{"hour", "h hr", 3600, false, true},
    TimeUnit{"day", "d", seconds_per_day, false, true},
    TimeUnit{"week", "wk", 7 * seconds_per_day, false, false},
    TimeUnit{"month", "mon mo", 1, true, false},
    TimeUnit{"year", "yr y a", 12, true, false},
    TimeUnit{"common_year", "", 365 * seconds_per_day, false, false},
};

std::optional<TimeUnit> parse_unit(std::string_view word) {
  const auto spells = [&](std::string_view name) {
    return word == name ||
           (word.ends_with('s') && name.size() > 1 && word.substr(0, word.size() - 1) == name);
  };
  for (TimeUnit unit : units) {
    if (spells(unit.name)) return unit;
    unit.portable = false;
    if (std::ranges::any_of(split(unit.short_forms), spells)) return unit;
  }
  return std::nullopt;
}

/// "h[:m[:s[.f]]]" or "hhmm[ss]" in seconds.
std::optional<double> scan_clock(Scanner& text) {
  const int hour = text.digits(2);
  const int minute = text.skip(":") || text.at_digit() ? text.digits(2) : 0;
  const int second = text.skip(":") || text.at_digit() ? text.digits(2) : 0;
  if (hour < 0 || hour > 24 || minute < 0 || minute > 59 || second < 0 || second > 60 || text.at_digit())
    return std::nullopt;
  return 3600.0 * hour + 60.0 * minute + second + (text.skip(".") ? text.fraction() : 0);
}

/// "z", "utc" or "±h[:mm]", or both in either order, in seconds east of Greenwich.
std::optional<double> scan_zone(Scanner& text) {
  const auto skip_name = [&] {
    text.skip_blanks();
    if (text.skip("z") || text.skip("utc") || text.skip("gmt")) text.skip_blanks();
  };
  skip_name();
  if (text.done()) return 0;
  const double sign = text.skip("-") ? -1 : 1;
  text.skip("+");
  const int hour = text.digits(2);
  text.skip(":");
  const int minute = text.at_digit() ? text.digits(2) : 0;
  skip_name();
  if (hour < 0 || hour > 14 || minute > 59 || !text.done()) return std::nullopt;
  return sign * (3600.0 * hour + 60.0 * minute);
}

struct WrittenDate {
  Index sign = 1;
  int year = -1;
  int month = 1;
  int day = 1;
  bool has_month = true;
  bool is_iso = false;  ///< With a year, a month and a day between hyphens.
};

/// "y[-m[-d]]", with hyphens or slashes; "yyyymmdd"; or "d-mon-y". A part that is malformed is negative.
WrittenDate scan_date(Scanner& text) {
  if (const std::size_t digits = text.digits_ahead();
      digits == 8 || digits == 10 || digits == 12 || digits == 14)
    return {.year = text.digits(4), .month = text.digits(2), .day = text.digits(2)};

  WrittenDate date{.sign = text.skip("-") ? -1 : 1, .year = text.digits(6)};
  const bool has_slashes = text.skip("/");
  date.has_month = has_slashes || text.skip("-");
  constexpr std::array months = {"jan", "feb", "mar", "apr", "may", "jun",
                                 "jul", "aug", "sep", "oct", "nov", "dec"};
  for (int month = 1; month <= 12 && date.has_month; ++month) {
    if (!text.skip(months.at(month - 1))) continue;
    const int day = date.year;
    return {
        .year = text.skip("-") && text.digits_ahead() == 4 ? text.digits(4) : -1, .month = month, .day = day};
  }
  if (date.has_month) date.month = text.digits(2);
  const bool has_day = date.has_month && text.skip(has_slashes ? "/" : "-");
  if (has_day) date.day = text.digits(2);
  date.is_iso = has_day && !has_slashes;
  // 01/02/03 could be any date, and 200001 a year or a month.
  if (text.at_digit() || (has_slashes && date.year < 100) || (!date.has_month && date.year > 9999))
    date.year = -1;
  return date;
}

struct Origin {
  Instant instant;
  bool portable;
  bool has_month;
};

std::optional<Origin> parse_origin(std::string_view stamp, Calendar calendar) {
  Scanner text(stamp);
  const auto [sign, year, month, day, has_month, is_iso] = scan_date(text);
  if (year < 0 || month < 0 || day < 0) return std::nullopt;
  // The historical calendars go from the year -1 to the year 1. A month or day of 0, as in 0000-00-00, is 1.
  const bool skips_zero =
      sign < 0 && year > 0 && (calendar == Calendar::standard || calendar == Calendar::julian);
  const Date date = {sign * year + (skips_zero ? 1 : 0), std::max(month, 1), std::max(day, 1)};
  if (!exists(calendar, date)) return std::nullopt;

  text.skip_blanks();
  const bool odd_separator = !text.skip("t") && text.skip("_");
  const auto clock = text.at_digit() ? scan_clock(text) : 0;
  text.skip_blanks();
  const auto zone = scan_zone(text);
  if (!clock || !zone) return std::nullopt;
  const bool usual_clock =
      *clock == 0 || (*clock < seconds_per_day && stamp.find(':') != std::string_view::npos);
  return Origin{real(day_number(calendar, date)) * seconds_per_day + *clock - *zone,
                is_iso && month > 0 && day > 0 && date.year > 0 && year < 10000 && *zone == 0 &&
                    usual_clock && !odd_separator,
                has_month};
}

bool means_since(std::string_view word) { return is_one_of(word, {"since", "after", "from", "ref"}); }

/// What numbers that spell a date must be multiplied by to give YYYYMMDD; 0 for other units.
double digit_scale(std::string_view text) {
  if (text == "yyyymmddhh") return 0.01;
  if (is_one_of(text, {"day as %y%m%d.%f", "day as %y%m%d", "yyyymmdd"})) return 1;
  if (is_one_of(text, {"month as %y%m.%f", "month as %y%m", "yyyymm"})) return 100;
  return is_one_of(text, {"year as %y.%f", "year as %y", "yyyy"}) ? 10000 : 0;
}

}  // namespace

std::optional<Instant> parse_timestamp(std::string_view text, Calendar calendar) {
  const auto origin = parse_origin(lower(trim(text)), calendar);
  return origin && origin->has_month ? std::optional(origin->instant) : std::nullopt;
}

std::optional<TimeUnits> TimeUnits::parse(std::string_view text, Calendar calendar) {
  const std::vector<std::string> words = split(lower(text));
  TimeUnits result;
  result.calendar_ = calendar;
  if (const double scale = digit_scale(join(words, " ")); scale > 0) {
    result.scheme_ = Scheme::date_digits;
    result.unit_ = scale;
    return result;
  }
  if (words.size() < 3) return std::nullopt;
  const auto unit = parse_unit(words[0]);
  const auto origin = parse_origin(join({words.begin() + 2, words.end()}, " "), calendar);
  if (!unit || !means_since(words[1]) || !origin) return std::nullopt;
  result.scheme_ = unit->in_months ? Scheme::months : Scheme::seconds;
  result.unit_ = unit->length;
  result.origin_ = origin->instant;
  result.portable_ = unit->portable && origin->portable && text.find(" since ") != std::string_view::npos;
  return result;
}

bool TimeUnits::resembles(std::string_view text) {
  const std::vector<std::string> words = split(lower(text));
  if (words.size() == 1) return digit_scale(words[0]) > 0;
  // "degrees from north" is no time.
  if (words.size() >= 3 && means_since(words[1]) && parse_unit(words[0]))
    return parse_origin(join({words.begin() + 2, words.end()}, " "), Calendar::all_leap) ||
           words[1] == "since";
  return words.size() >= 3 && (words[1] == "since" || (words[1] == "as" && words[2].starts_with('%')));
}

std::optional<Instant> TimeUnits::decode(double value) const {
  if (scheme_ == Scheme::date_digits) return decode_date_digits(value);
  const Instant instant =
      scheme_ == Scheme::months ? decode_months(value * unit_).value_or(NAN) : origin_ + value * unit_;
  if (!(std::abs(instant) < farthest_instant)) return std::nullopt;
  // The rounding of a fraction must not move a midnight into the day before.
  return std::abs(instant - std::round(instant)) < 1e-4 ? std::round(instant) : instant;
}

double TimeUnits::encode(Instant instant) const {
  if (scheme_ == Scheme::seconds) return (instant - origin_) / unit_;
  const Date date = date_at(calendar_, instant);
  if (scheme_ == Scheme::months) {
    const Date origin = date_at(calendar_, origin_);
    double whole = real(12 * (date.year - origin.year) + date.month - origin.month);
    if (decode_months(whole) > instant) --whole;
    const Index days = day_number(calendar_, month_after(origin, std::llround(whole) + 1)) -
                       day_number(calendar_, month_after(origin, std::llround(whole)));
    return (whole + (instant - decode_months(whole).value_or(NAN)) / seconds_per_day / real(days)) / unit_;
  }
  const Date start = {date.year, unit_ > 100 ? 1 : date.month, unit_ > 1 ? 1 : date.day};
  const double share =
      (instant / seconds_per_day - real(day_number(calendar_, start))) / real(days_from(start));
  const double digits = real(10000 * start.year + Index{100} * start.month + start.day);
  return unit_ < 1 ? 100 * digits + 24 * share : std::floor(digits / unit_) + share;
}

double TimeUnits::per_month() const {
  return scheme_ == Scheme::months ? 1 / unit_ : scheme_ == Scheme::date_digits && unit_ > 100 ? 1.0 / 12 : 0;
}

double TimeUnits::start_of_month(double months) const {
  if (scheme_ == Scheme::months || !(std::abs(months) < 12e8)) return months / unit_;
  return encode(real(day_number(calendar_, month_after({.year = 0}, std::llround(months)))) *
                seconds_per_day);
}

Index TimeUnits::days_from(Date start) const {
  return unit_ > 1
             ? day_number(calendar_, month_after(start, unit_ > 100 ? 12 : 1)) - day_number(calendar_, start)
             : 1;
}

std::optional<Instant> TimeUnits::decode_months(double months) const {
  if (!(std::abs(months) < 12e8)) return std::nullopt;
  const auto origin_day = static_cast<Index>(std::floor(origin_ / seconds_per_day));
  const Date origin = date_of(calendar_, origin_day);
  const auto first_day = [&](Index later) { return day_number(calendar_, month_after(origin, later)); };
  const auto whole = static_cast<Index>(std::floor(months));
  const Index length = first_day(whole + 1) - first_day(whole);
  const Index day = first_day(whole) + std::min<Index>(origin.day, length) - 1;
  return origin_ + (real(day - origin_day) + (months - real(whole)) * real(length)) * seconds_per_day;
}

std::optional<Instant> TimeUnits::decode_date_digits(double value) const {
  if (!(value >= 0 && value * unit_ < 1e12)) return std::nullopt;
  const double whole = unit_ < 1 ? std::floor(value / 100) : std::floor(value);
  const double share = unit_ < 1 ? (value - 100 * whole) / 24 : value - whole;
  const auto digits = static_cast<Index>(whole * std::max(1.0, unit_));
  const Date date = {digits / 10000, unit_ > 100 ? 1 : static_cast<int>(digits / 100 % 100),
                     unit_ > 1 ? 1 : static_cast<int>(digits % 100)};
  if (!exists(calendar_, date) || share > 1) return std::nullopt;
  return real(day_number(calendar_, date)) * seconds_per_day +
         std::round(share * real(days_from(date)) * seconds_per_day);
}

}  // namespace eofkit::cf
