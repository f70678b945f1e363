#include "cf/ranges.hpp"

#include "cf/time/scanner.hpp"
#include "cf/time/time_units.hpp"
#include "core/url.hpp"

namespace eofkit::cf {
namespace {

/// A little more than the rounding of 360 to float32.
constexpr double degree_slack = 5e-5;

/// Unlike `split`, it keeps empty pieces.
std::vector<std::string_view> pieces_of(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find(separator);
    pieces.push_back(trim(text.substr(0, end)));
  }
  return pieces;
}

/// The ends as written. Open ones are infinite.
std::optional<Interval> parse_ends(std::string_view text, std::string_view letters) {
  const std::vector<std::string_view> ends = pieces_of(text, ':');
  const auto first = ends.front().empty() ? -HUGE_VAL : parse_signed(ends.front(), letters);
  const auto last = ends.back().empty() ? HUGE_VAL : parse_signed(ends.back(), letters);
  if (ends.size() > 2 || trim(text).empty() || !first || !last) return std::nullopt;
  return Interval{*first, *last};
}

/// The seconds after the date that "[Thh[:mm[:ss]]]" covers. A colon that is not followed by two digits alone
/// parts the ends of the period.
std::optional<Period> scan_time_of_day(Scanner& text) {
  if (!text.skip("t") && !text.skip(" ")) return Period{0, seconds_per_day};
  const int hour = text.digits(2);
  if (hour < 0 || hour > 23) return std::nullopt;
  double clock = 3600.0 * hour;
  double unit = 3600;
  for (Scanner ahead = text; unit > 1 && ahead.skip(":") && ahead.digits_ahead() == 2; text = ahead) {
    const int count = ahead.digits(2);
    if (Scanner(ahead).skip("-")) break;
    if (count > 59) return std::nullopt;
    unit /= 60;
    clock += unit * count;
  }
  return Period{clock, clock + unit};
}

/// The year, month, day or part of a day at the front of the text.
std::optional<DateRange::End> scan_span(Scanner& text) {
  const Index sign = text.skip("-") ? -1 : 1;
  if (!text.at_digit() || text.digits_ahead() > 5) return std::nullopt;
  Date date{.year = sign * text.digits(5)};
  if (!text.skip("-")) return DateRange::End{date, 12};
  date.month = text.digits(2);
  if (date.month < 1 || date.month > 12) return std::nullopt;
  if (!text.skip("-")) return DateRange::End{date, 1};
  date.day = text.digits(2);
  const auto clock = scan_time_of_day(text);
  if (!clock || date.day < 1 || date.day > 31) return std::nullopt;
  return DateRange::End{date, 0, *clock};
}

}  // namespace

Interval parse_latitudes(std::string_view text, std::string_view option) {
  const auto ends = parse_ends(text, "ns");
  const auto is_usable = [](double end) { return std::isinf(end) || std::abs(end) <= 90; };
  if (!ends || !is_usable(ends->low) || !is_usable(ends->high))
    throw input_error("<{}> takes latitudes from -90 to 90, such as 20:80 or 30S:30N, and not '{}'.", option,
                      text);
  return {std::min(ends->low, ends->high) - degree_slack, std::max(ends->low, ends->high) + degree_slack};
}

Interval parse_levels(std::string_view text, std::string_view option) {
  const auto ends = parse_ends(text, "");
  if (!ends)
    throw input_error("<{}> takes metres or hPa without units, such as 0:700 or 500, and not '{}'.", option,
                      text);
  return {std::min(ends->low, ends->high), std::max(ends->low, ends->high)};
}

double Sector::offset_of(double longitude) const {
  const double offset = std::fmod(longitude - west, 360.0);
  return offset < 0 ? offset + 360 : offset;
}

Sector parse_longitudes(std::string_view text, std::string_view option) {
  const auto ends = parse_ends(text, "ew");
  if (!ends || std::abs(ends->low) > 720 || std::abs(ends->high) > 720) {
    throw input_error("<{}> takes a western and an eastern edge, such as -90:40 or 90W:40E, and not '{}'.",
                      option, text);
  }
  const double width = ends->high - ends->low >= 360 ? 360 : Sector{ends->low}.offset_of(ends->high);
  return {ends->low - degree_slack, width + 2 * degree_slack};
}

Period DateRange::in(Calendar calendar, std::string_view subject) const {
  const auto span_of = [&](End end) {
    const auto start_of = [&](Date date) { return real(day_number(calendar, date)) * seconds_per_day; };
    if (calendar == Calendar::day_360) end.date.day = std::min(end.date.day, 30);  // "12-31" ends the year.
    if (!exists(calendar, end.date))
      throw input_error("{} has a date that is not in the {} calendar.", subject, name_of(calendar));
    const Instant start = start_of(end.date);
    return end.months > 0 ? Period{start, start_of(month_after(end.date, end.months))}
                          : Period{start + end.seconds.begin, start + end.seconds.end};
  };
  const Period period = {first ? span_of(*first).begin : -HUGE_VAL, last ? span_of(*last).end : HUGE_VAL};
  if (period.begin >= period.end) throw input_error("{} ends before it starts. Swap the dates.", subject);
  return period;
}

DateRange parse_dates(std::string_view text, std::string_view option) {
  const auto refusal = [&] {
    return input_error("<{}> takes dates such as 1979:2020, 1979-03: or :2020-06-30T12:00, and not '{}'.",
                       option, text);
  };
  const std::string lowered = lower(trim(text));
  Scanner scanner(lowered);
  const auto scan_end = [&](bool is_open) {
    const auto end = is_open ? std::nullopt : scan_span(scanner);
    return end || is_open ? end : throw refusal();
  };
  DateRange range{scan_end(lowered.starts_with(':'))};
  range.last = scanner.skip(":") ? scan_end(scanner.done()) : range.first;
  if (!scanner.done()) throw refusal();
  return range;
}

bool Slice::contains(Index index, Index length) const {
  const auto resolved = [&](Index position) {
    return position < 0 ? std::max<Index>(0, position + length) : position;
  };
  return index >= resolved(begin) && index < resolved(end.value_or(length)) &&
         (index - resolved(begin)) % step == 0;
}

Slice parse_slice(std::string_view text, std::string_view option) {
  const auto refusal = [&] {
    return input_error("<{}> takes DIM=A:B[:STEP], from 0 and without B, such as depth=0:10, and not '{}'.",
                       option, text);
  };
  const std::size_t equals = text.rfind('=');
  if (equals == std::string_view::npos) throw refusal();
  const std::vector<std::string_view> parts = pieces_of(text.substr(equals + 1), ':');
  const auto number = [&](std::size_t i) -> std::optional<Index> {
    if (i >= parts.size() || parts[i].empty()) return std::nullopt;
    const auto value = parse_integer(parts[i]);
    if (!value || *value != std::clamp(*value, -(Index{1} << 60), Index{1} << 60)) throw refusal();
    return value;
  };
  Slice slice{std::string(trim(text.substr(0, equals))), number(0).value_or(0), number(1),
              number(2).value_or(1)};
  if (parts.size() > 3 || slice.dimension.empty() || slice.step < 1 || (parts.size() == 1 && !number(0)))
    throw refusal();
  if (parts.size() == 1 && slice.begin != -1) slice.end = slice.begin + 1;
  return slice;
}

TimeAxis parse_time_axis(std::string_view text, std::string_view option) {
  const std::vector<std::string_view> parts = pieces_of(text, ',');
  if (parts.size() == 2 || parts.size() == 3) {
    const std::size_t digits = std::min(parts[1].find_first_not_of("0123456789."), parts[1].size());
    const auto step = digits == 0 ? 1 : parse_number(parts[1].substr(0, digits));
    TimeAxis axis{fmt::format("{} since {}", trim(parts[1].substr(digits)), parts[0]), step.value_or(0),
                  std::string(parts.size() == 3 ? parts[2] : "")};
    const auto has_start = [&](Calendar calendar) {
      return TimeUnits::parse(axis.units, calendar).has_value();
    };
    // Between them, the last two have every date.
    if (const auto known = parse_calendar(axis.calendar);
        known && axis.step > 0 &&
        (has_start(*known) ||
         (axis.calendar.empty() && (has_start(Calendar::all_leap) || has_start(Calendar::day_360)))))
      return axis;
  }
  throw input_error(
      "<{}> takes START,STEP[,CALENDAR], such as 1979-01-01,6h or 1950-01,1month,noleap, and not '{}'.",
      option, text);
}

VariableInFile parse_variable_in_file(std::string_view text, std::string_view option) {
  const std::size_t colon = text.rfind(':');
  // A URL has colons of its own, and what follows the last may be a secret.
  const bool is_within_url = is_url(text) && (text.find_first_of("&=@", colon) != std::string_view::npos ||
                                              text.substr(colon).starts_with("://"));
  if (colon == std::string_view::npos || colon == 0 || colon + 1 == text.size() || is_within_url)
    throw input_error("<{}> takes FILE:VAR, such as grid.nc:ocean, and not '{}'.", option, text);
  return {std::string(text.substr(0, colon)), std::string(text.substr(colon + 1))};
}

}  // namespace eofkit::cf
