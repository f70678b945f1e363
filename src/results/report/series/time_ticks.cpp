#include "results/report/series/time_ticks.hpp"

#include <array>
#include <cmath>

namespace eofkit::html {
namespace {

constexpr double mean_month = 30.4 * cf::seconds_per_day;
constexpr double most_dates = 4.5;  // As many labels as fit under a series.
constexpr double most_years = 7;

/// 1, 2, 3 or 6 months, or 1, 2 or 5 times a power of ten in years.
Index month_step(double months) {
  for (const Index step : {1, 2, 3, 6}) {
    if (months <= most_dates * real(step)) return step;
  }
  for (Index decade = 12;; decade *= 10) {
    for (const Index step : {decade, 2 * decade, 5 * decade}) {
      if (months <= most_years * real(step)) return step;
    }
  }
}

std::vector<TimeTick> month_ticks(cf::Calendar calendar, cf::Instant first, cf::Instant last) {
  const Index step = month_step((last - first) / mean_month);
  std::vector<TimeTick> ticks;
  for (Index month = cf::floor_div(12 * cf::date_at(calendar, first).year, step) * step;; month += step) {
    const cf::Date date = cf::month_after({.year = 0}, month);
    const cf::Instant instant = real(cf::day_number(calendar, date)) * cf::seconds_per_day;
    if (instant > last) return ticks;
    if (instant < first) continue;
    ticks.push_back(
        {instant, step < 12 ? fmt::format("{:04}-{:02}", date.year, date.month) : std::to_string(date.year)});
  }
}

std::vector<TimeTick> even_ticks(cf::Calendar calendar, cf::Instant first, cf::Instant last, double step) {
  std::vector<TimeTick> ticks;
  for (Index i = std::llround(std::ceil(first / step)); real(i) * step <= last; ++i) {
    std::string label = cf::format_instant(calendar, real(i) * step);
    // The first tick has the date, and so have those at midnight.
    if (const std::size_t space = label.find(' '); !ticks.empty() && space != std::string::npos)
      label.erase(0, space + 1);
    ticks.push_back({real(i) * step, label});
  }
  return ticks;
}

}  // namespace

std::vector<TimeTick> time_ticks(cf::Calendar calendar, cf::Instant first, cf::Instant last,
                                 double least_step) {
  constexpr double hour = 3600;
  constexpr double day = cf::seconds_per_day;
  constexpr std::array steps = {1.0,      5.0,       15.0, 60.0,    300.0,   900.0,    hour,    3 * hour,
                                6 * hour, 12 * hour, day,  2 * day, 5 * day, 10 * day, 15 * day};
  const auto* step =
      std::ranges::lower_bound(steps, std::max((last - first) / most_dates, 0.99 * least_step));
  std::vector<TimeTick> ticks =
      step == steps.end() ? month_ticks(calendar, first, last) : even_ticks(calendar, first, last, *step);
  if (ticks.empty()) ticks.push_back({first, cf::format_instant(calendar, first)});
  return ticks;
}

}  // namespace eofkit::html
