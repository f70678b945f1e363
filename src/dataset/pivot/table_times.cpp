#include "dataset/pivot/table_times.hpp"

#include <array>
#include <cmath>

#include "cf/time/written_dates.hpp"
#include "core/text.hpp"
#include "dataset/csv/csv_layout.hpp"
#include "dataset/pivot/tuples.hpp"
#include "dataset/tables/table.hpp"

namespace eofkit::dataset {
namespace {

constexpr cf::Calendar gregorian = cf::Calendar::proleptic_gregorian;
constexpr double farthest_second = 1e15;

/// A column's cell in each tuple.
std::vector<Key> time_keys(const Numbering& tuples, Index column) {
  std::vector<Key> keys;
  for (Index i = 0; i < tuples.size(); ++i) {
    if (is_gap(keys.emplace_back(tuples[i], column).text()))
      throw input_error("a row has no time. Give it one, or remove it.");
  }
  return keys;
}

std::optional<double> plain_number(const Key& key) {
  if (key.kind() == io::Column::Kind::instant) return std::nullopt;
  return number_in(key.text(), TableColumn::Kind::index);
}

bool are_numbers(std::span<const Key> keys) {
  return std::ranges::all_of(keys, [](const Key& key) { return plain_number(key).has_value(); });
}

/// Such as 01.2024, which would pass for a number.
bool is_month_and_year(const Key& key) {
  const std::string text = key.kind() == io::Column::Kind::text ? key.text() : "";
  const std::size_t point = text.find('.');
  return point <= 2 && point + 5 == text.size() &&
         Range{1, 13}.contains(parse_integer(text.substr(0, point)).value_or(0)) &&
         Range{1800, 2200}.contains(parse_integer(text.substr(point + 1)).value_or(0));
}

/// Such as 31012024 or 01312024. As 20240131, the year would be a month and a day.
bool ends_in_year(const Key& key) {
  const double number = plain_number(key).value_or(0);
  return number >= 1'010'000 && number < 31'130'000 &&
         Range{1800, 2200}.contains(static_cast<Index>(number) % 10'000);
}

/// East of Greenwich, a local midnight is in UTC's day before. Noon is the usual stamp of a whole day.
bool are_late_in_their_days(std::span<const cf::Instant> instants) {
  const auto hour_of = [](cf::Instant instant) { return std::fmod(instant, cf::seconds_per_day) / 3600; };
  const auto is_late = [&](cf::Instant instant) {
    return hour_of(instant) >= 10 && std::fmod(instant, 900) == 0;
  };
  return std::ranges::all_of(instants, is_late) &&
         std::ranges::any_of(instants, [&](cf::Instant instant) { return hour_of(instant) != 12; }) &&
         std::ranges::adjacent_find(instants, [](double a, double b) { return b - a < 23 * 3600; }) ==
             instants.end();
}

std::vector<cf::Instant> instants_of_keys(std::span<const Key> keys, cf::Calendar calendar) {
  std::vector<std::string> texts;
  for (const Key& key : keys) {
    if (key.kind() == io::Column::Kind::instant) continue;
    std::string& text = texts.emplace_back(key.text());
    if (text.size() == 8 && parse_integer(text)) text += "T00";
    if (is_month_and_year(key)) std::ranges::replace(text, '.', '/');
  }
  const auto written =
      cf::parse_written_dates(std::vector<std::string_view>(texts.begin(), texts.end()), calendar);
  // Beside local midnights, a file may have plain dates, or midnights in UTC.
  const bool are_days = std::ranges::all_of(keys, [](const Key& key) {
    return key.kind() != io::Column::Kind::instant || key.local_day() ||
           std::fmod(key.number(), cf::seconds_per_day) == 0;
  });
  const auto seconds_of = [&](const Key& key) {
    return are_days ? key.local_day().value_or(key.number()) : key.number();
  };
  auto next = written.begin();
  std::vector<cf::Instant> instants;
  for (const Key& key : keys) {
    const auto instant =
        key.kind() == io::Column::Kind::instant ? instant_in(calendar, seconds_of(key)) : *next++;
    if (!instant) {
      const auto stored = instant_in(gregorian, seconds_of(key));
      throw input_error("{} is no time in the {} calendar. Correct it, or name another with <calendar>.",
                        stored ? cf::format_instant(gregorian, *stored) : key.text() + " s after 1970",
                        cf::name_of(calendar));
    }
    instants.push_back(*instant);
  }
  return instants;
}

/// From a year, a month, and perhaps a day, an hour, a minute and a second.
std::vector<cf::Instant> instants_of_parts(const Numbering& tuples, Index columns, cf::Calendar calendar) {
  std::vector<std::string> texts(tuples.size());
  constexpr std::array marks = {"", "-", "-", " ", ":", ":"};
  if (columns > std::ssize(marks))
    throw input_error("<time-dim> takes at most six columns, from year to second.");
  for (Index column = 0; column < columns; ++column) {
    const std::vector<Key> keys = time_keys(tuples, column);
    for (Index i = 0; i < tuples.size(); ++i) {
      const auto number = plain_number(keys[i]);
      texts[i] +=
          marks.at(column) + (number ? fmt::format("{:0{}g}", *number, column == 0 ? 4 : 2) : keys[i].text());
    }
  }
  return cf::parse_written_dates(std::vector<std::string_view>(texts.begin(), texts.end()), calendar);
}

/// The second column is a time of day, or hours. Either may also hold the whole time, and then stands alone.
std::vector<cf::Instant> instants_of_date_and_clock(const Numbering& tuples, cf::Calendar calendar) {
  const std::vector<Key> clocks = time_keys(tuples, 1);
  if (clocks[0].kind() == io::Column::Kind::instant || cf::looks_like_date(clocks[0].text()))
    return instants_of_keys(clocks, calendar);
  std::vector<cf::Instant> instants = instants_of_keys(time_keys(tuples, 0), calendar);
  if (std::ranges::any_of(instants,
                          [](double instant) { return std::fmod(instant, cf::seconds_per_day) != 0; }))
    return instants;
  for (std::size_t i = 0; i < instants.size(); ++i) {
    const auto hours = plain_number(clocks[i]);
    const auto seconds =
        hours && *hours >= 0 && *hours <= 24 ? 3600 * *hours : cf::parse_time_of_day(clocks[i].text());
    if (!seconds)
      throw input_error(
          "'{:.60}' is not a time of day. Write it as 06:30, or name the time's column with <time-dim>.",
          clocks[i].text());
    instants[i] += *seconds;
  }
  return instants;
}

}  // namespace

std::optional<cf::Instant> instant_in(cf::Calendar calendar, double seconds_since_1970) {
  if (!(std::abs(seconds_since_1970) < farthest_second)) return std::nullopt;
  const double days = std::floor(seconds_since_1970 / cf::seconds_per_day);
  const cf::Date date =
      cf::date_of(gregorian, cf::day_number(gregorian, {1970, 1, 1}) + static_cast<Index>(days));
  if (!cf::exists(calendar, date)) return std::nullopt;
  return real(cf::day_number(calendar, date)) * cf::seconds_per_day +
         (seconds_since_1970 - days * cf::seconds_per_day);
}

std::string TableTimes::describe(Index step) const {
  return has_dates ? cf::format_instant(calendar, values[step]) : fmt::format("the time {}", values[step]);
}

TableTimes interpret_times(const Numbering& tuples, Index columns, cf::Calendar calendar) {
  TableTimes times{.calendar = calendar, .has_dates = true};
  const std::vector<Key> first = time_keys(tuples, 0);
  std::vector<double> of_tuple;
  if (columns > 1) {
    const bool has_years = plain_number(first[0]).value_or(HUGE_VAL) < 1e5;
    of_tuple = has_years || columns > 2 ? instants_of_parts(tuples, columns, calendar)
                                        : instants_of_date_and_clock(tuples, calendar);
  } else if (std::ranges::all_of(first, is_month_and_year)) {
    of_tuple = instants_of_keys(first, calendar);
  } else if (std::ranges::all_of(first, ends_in_year)) {
    throw input_error("times such as {} seem to be dates that end in their year. Save them as 2024-01-31.",
                      first[0].text());
  } else if (are_numbers(first)) {
    times.has_dates = false;
    for (const Key& key : first) of_tuple.push_back(plain_number(key).value());
  } else {
    // Among numbers, the cell that is none is the one to blame.
    const auto odd =
        std::ranges::find_if_not(first, [](const Key& key) { return plain_number(key).has_value(); });
    if (odd->kind() == io::Column::Kind::text && !cf::looks_like_date(odd->text()))
      (void)instants_of_keys({odd, 1}, calendar);
    of_tuple = instants_of_keys(first, calendar);
  }
  times.values = sorted_distinct(of_tuple);
  times.may_be_local_midnights =
      columns == 1 && first[0].kind() == io::Column::Kind::instant && are_late_in_their_days(times.values);
  const auto ends_month = [&](cf::Instant instant) {
    return cf::date_of(calendar, static_cast<Index>(instant / cf::seconds_per_day) + 1).day == 1;
  };
  if (times.may_be_local_midnights && std::ranges::all_of(times.values, ends_month)) {
    throw input_error(
        "in UTC its times, such as {}, are just before a new month, and may be that month's local midnight. "
        "Save them as dates, without a zone.",
        times.describe(0));
  }
  for (const double value : of_tuple) times.step_of_tuple.push_back(count_below(times.values, value));
  return times;
}

}  // namespace eofkit::dataset
