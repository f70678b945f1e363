#include "cf/time/written_dates.hpp"

#include <array>
#include <cmath>

#include "cf/time/time_units.hpp"
#include "core/text.hpp"

namespace eofkit::cf {
namespace {

constexpr std::string_view decimal_digits = "0123456789";
constexpr std::string_view small_letters = "abcdefghijklmnopqrstuvwxyz";

/// A date taken apart, before it is known whether the day comes first.
struct DateParts {
  std::string_view year;
  int month = 1;
  int day = 1;
  bool may_swap = false;  ///< Whether `month` may be the day.
  std::string_view rest;  ///< The time of day and the zone.
};

/// From 1, for the first three or more letters of one of the names; otherwise 0.
int number_among(std::string_view word, std::initializer_list<std::string_view> names) {
  const auto* found = std::ranges::find_if(names, [&](auto name) { return name.starts_with(word); });
  return word.size() < 3 || found == names.end() ? 0 : static_cast<int>(found - names.begin()) + 1;
}

int month_named(std::string_view word) {
  return number_among(word, {"january", "february", "march", "april", "may", "june", "july", "august",
                             "september", "october", "november", "december"});
}

/// Takes up to three numbers or names of months off the front of a text in lower case.
std::vector<std::string_view> take_date_words(std::string_view& text) {
  std::vector<std::string_view> words;
  while (words.size() < 3) {
    const std::string_view rest = text.substr(std::min(text.find_first_not_of(" -/.,"), text.size()));
    const std::string_view number = rest.substr(0, rest.find_first_not_of(decimal_digits));
    const std::string_view word = rest.substr(0, rest.find_first_not_of(small_letters));
    if (!number.empty() ? number.size() <= 6 && !rest.substr(number.size()).starts_with(':')
                        : month_named(word) > 0) {
      words.push_back(number.empty() ? word : number);
    } else if (words.empty() ? number_among(word, {"monday", "tuesday", "wednesday", "thursday", "friday",
                                                   "saturday", "sunday"}) == 0
                             : !is_one_of(word, {"st", "nd", "rd", "th"})) {
      break;
    }
    text = rest.substr(number.size() + word.size());
  }
  return words;
}

std::optional<DateParts> take_apart(std::string_view text) {
  if (const std::size_t digits = text.find_first_not_of(decimal_digits);
      digits == 8 && text[digits] != '.')  // As in 20240131T0600.
    return DateParts{text.substr(0, 4), static_cast<int>(parse_integer(text.substr(4, 2)).value()),
                     static_cast<int>(parse_integer(text.substr(6, 2)).value()), false, text.substr(8)};
  if (parse_number(text)) return std::nullopt;
  const bool has_points =
      text.find('.') < text.find_first_of(" /-");  // Those who use them put the day first.
  std::vector<std::string_view> words = take_date_words(text);
  if (words.size() < 2) return std::nullopt;
  const bool starts_with_year = words[0].size() > 2 && month_named(words[0]) == 0;
  // In Hungary and Korea, a point follows the day too.
  if (starts_with_year && has_points && words.size() == 3 && (text == "." || text.starts_with(". ")))
    text.remove_prefix(1);
  DateParts parts{.year = starts_with_year ? words.front() : words.back(), .rest = text};
  words.erase(starts_with_year ? words.begin() : words.end() - 1);
  if (words.size() == 2 &&
      (month_named(words[1]) > 0 || (has_points && month_named(words[0]) == 0 && !starts_with_year)))
    std::swap(words[0], words[1]);
  const int named = month_named(words[0]);
  const auto month = named > 0 ? named : parse_integer(words[0]);
  const auto day = words.size() == 2 ? parse_integer(words[1]) : 1;
  if (!month || !day || !parse_integer(parts.year) || *month > 31 || *day > 31 ||
      (words.size() == 1 && *month > 12))
    return std::nullopt;
  parts.month = static_cast<int>(*month);
  parts.day = static_cast<int>(*day);
  parts.may_swap = words.size() == 2 && named == 0 && !starts_with_year && !has_points;
  return parts;
}

std::optional<Instant> instant_of_parts(const DateParts& parts, bool is_day_first, Calendar calendar) {
  Date date = {parse_integer(parts.year).value(), parts.month, parts.day};
  if (parts.may_swap && is_day_first) std::swap(date.month, date.day);
  if (date.month < 1 || date.month > 12 || date.day < 1 || !exists(calendar, date)) return std::nullopt;
  const auto clock = parse_time_of_day(parts.rest);
  if (!clock) return std::nullopt;
  return real(day_number(calendar, date)) * seconds_per_day + *clock;
}

/// Whether the text is a midnight in a zone of its own, as 2024-02-01 00:00+01:00 is.
bool is_local_midnight(std::string_view text) {
  const std::string plain = lower(trim(text));
  const auto parts = take_apart(plain);
  const std::size_t sign = parts ? parts->rest.find_last_of("+-") : std::string_view::npos;
  return parts && sign != std::string_view::npos && parse_time_of_day(parts->rest.substr(0, sign)) == 0.0;
}

}  // namespace

std::optional<double> parse_time_of_day(std::string_view text) {
  const std::string plain = lower(trim(text));
  std::string_view clock = plain;
  if (clock.starts_with(',')) clock.remove_prefix(1);
  const bool has_half = clock.ends_with("am") || clock.ends_with("pm");
  clock.remove_suffix(has_half ? 2 : 0);
  constexpr Calendar any = Calendar::no_leap;
  const auto instant = parse_timestamp(fmt::format("0001-01-01 {}", clock), any);
  if (!instant) return std::nullopt;
  const double seconds = *instant - real(day_number(any, {})) * seconds_per_day;
  if (!has_half) return seconds;
  if (seconds >= 13 * 3600) return std::nullopt;
  return std::fmod(seconds, 12 * 3600) + (plain.ends_with("pm") ? 12 * 3600 : 0);
}

bool looks_like_date(std::string_view text) {
  const std::string plain = lower(trim(text));
  const auto parts = take_apart(plain);
  return parts && parse_time_of_day(parts->rest);
}

std::vector<Instant> parse_written_dates(std::span<const std::string_view> texts, Calendar calendar) {
  std::array<std::vector<Instant>, 2> readings;     // With the month first, and with the day.
  std::array<std::string_view, 2> counterexamples;  // The first text that each cannot read.
  std::string_view ambiguous;
  const bool are_days = std::ranges::all_of(texts, is_local_midnight);
  for (const std::string_view text : texts) {
    const std::string plain = lower(trim(text));
    auto parts = take_apart(plain);
    if (parts && are_days) parts->rest = {};
    if (!parts)
      throw input_error("'{:.60}' is not a date. Write it as 2024-01-31 or 2024-01-31T06:00.", text);
    if (parts->year.size() < 3)
      throw input_error("the date '{:.60}' has no century. Save the dates as 2024-01-31.", text);
    const auto month_first = instant_of_parts(*parts, false, calendar);
    const auto day_first = parts->may_swap ? instant_of_parts(*parts, true, calendar) : month_first;
    if (!month_first && !day_first)
      throw input_error(
          "'{:.60}' is no time in the {} calendar. Correct it, or name another with <calendar>.", text,
          name_of(calendar));
    if (!month_first && counterexamples[0].empty()) counterexamples[0] = text;
    if (!day_first && counterexamples[1].empty()) counterexamples[1] = text;
    if (month_first != day_first && ambiguous.empty()) ambiguous = text;
    readings[0].push_back(month_first.value_or(0));
    readings[1].push_back(day_first.value_or(0));
  }
  if (!counterexamples[0].empty() && !counterexamples[1].empty())
    throw input_error("'{}' starts with the day, and '{}' with the month. Save the dates as 2024-01-31.",
                      counterexamples[0], counterexamples[1]);
  if (counterexamples[0].empty() && counterexamples[1].empty() && !ambiguous.empty())
    throw input_error(
        "the date '{}' is ambiguous: no row shows whether the day or the month comes first. Save the dates "
        "as 2024-01-31.",
        ambiguous);
  return std::move(readings.at(counterexamples[0].empty() ? 0 : 1));
}

}  // namespace eofkit::cf
