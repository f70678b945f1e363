#include "dataset/time/time_repairs.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <set>

#include "core/text.hpp"

namespace eofkit::dataset {
namespace {

using cf::Instant;
using cf::TimeUnits;

constexpr double day = cf::seconds_per_day;

/// NaN where a number is no date.
std::vector<Instant> instants_of(const TimeUnits& units, std::vector<double> numbers) {
  for (double& number : numbers) number = units.decode(number).value_or(NAN);
  return numbers;
}

/// The median of the differences between neighbours that are known; 0 if there are none.
double usual_difference(std::span<const Instant> instants) {
  std::vector<double> steps;
  for (std::size_t i = 1; i < instants.size(); ++i) {
    if (const double step = instants[i] - instants[i - 1]; std::abs(step) > 0) steps.push_back(step);
  }
  return lower_median(std::move(steps));
}

/// Some steps later. Steps of about a month or more go through the calendar.
Instant advanced(cf::Calendar calendar, Instant instant, double step, Index count) {
  const double months = std::round(step / (30.44 * day));
  if (months == 0 || std::abs(step / (30.44 * day) - months) > 0.1 * std::sqrt(std::abs(months)))
    return instant + real(count) * step;
  const cf::Date date = cf::date_at(calendar, instant);
  cf::Date later = cf::month_after(date, count * static_cast<Index>(months));
  for (later.day = date.day; later.day > 28 && !cf::exists(calendar, later);) --later.day;
  return instant + real(cf::day_number(calendar, later) - cf::day_number(calendar, date)) * day;
}

/// 19790131, 197901, 1979013106 and 1979.042 are dates, if all files with these units have only such.
void name_plain_dates(std::span<FileTimes> all, const std::string& spelt, Journal& journal) {
  std::vector<std::reference_wrapper<FileTimes>> files;
  std::ranges::copy_if(all, std::back_inserter(files),
                       [&](const FileTimes& file) { return file.units == spelt; });
  const std::string stated = lower(spelt);
  const bool says_years = stated.starts_with("year") || stated.starts_with("yr") ||
                          stated.ends_with(" year") || stated.ends_with(" years");
  if (TimeUnits::resembles(stated) ||
      !(says_years || stated.find("yymm") != std::string::npos || stated.find("%y") != std::string::npos ||
        is_one_of(stated, {"", "1", "date", "none"})))
    return;
  for (const auto& [name, year] :
       {std::pair("yyyymmddhh", 1e6), {"yyyymmdd", 1e4}, {"yyyymm", 1e2}, {"year as %Y.%f", 1}}) {
    const auto fits = [&, spelling = name, scale = year](const FileTimes& file) {
      const auto units =
          TimeUnits::parse(spelling, cf::parse_calendar(file.calendar).value_or(cf::Calendar::standard));
      const auto is_date = [&](double value) {
        const bool is_recent = value / scale >= 1700 && value / scale < 2400;
        return std::isnan(value) ||
               (units && units->decode(value) &&
                (is_recent || (says_years && scale == 1 && value >= 500 && value < 3000)));
      };
      return !file.values.empty() && std::ranges::all_of(file.values, is_date);
    };
    if (!std::ranges::all_of(files, fits)) continue;
    journal.info("Times such as {} are read as dates: {}.", files[0].get().values[0], name);
    for (FileTimes& file : files) file.units = name;
    return;
  }
}

/// Twelfths of a year are months, to whatever digits they were rounded. Elsewhere, a stamp that rounding has
/// moved off midnight goes back, since a second early is another day, and so do float32 stamps that all lie
/// on the hour or the like.
void undo_round_off(const TimeUnits& units, bool is_float32, std::span<double> numbers) {
  const double rounding = is_float32 ? 1.2e-7 : 0;
  if (const double per_month = units.per_month(); per_month > 0) {
    const auto is_whole = [&](double number) {
      const double months = number / per_month;
      return !(std::abs(months - std::round(months)) >
               (numbers.size() > 2 ? 0.07 : 2e-3) + rounding * std::abs(months));
    };
    const bool are_apart = std::abs(usual_difference(numbers)) > per_month / 2 || numbers.size() <= 2;
    if (are_apart && std::ranges::all_of(numbers, is_whole)) {
      for (double& number : numbers) number = units.start_of_month(std::round(number / per_month));
      return;
    }
  }
  const double step = std::abs(usual_difference(instants_of(units, {numbers.begin(), numbers.end()})));
  const auto miss = [&](double number, double tick) {
    return std::remainder(units.decode(number).value_or(0), tick);
  };
  const auto reach = [&](double number) {
    const Instant instant = units.decode(number).value_or(0);
    return std::max(0.5, std::abs(units.decode(number * (1 + rounding)).value_or(instant) - instant));
  };
  const auto fits_all = [&](double tick) {
    return std::ranges::all_of(numbers, [&](double number) {
      return std::abs(miss(number, tick)) <= std::min(reach(number), tick / 4) && reach(number) < tick / 2;
    });
  };
  constexpr std::array ticks = {3600.0, 1800.0, 600.0};
  const auto* const tick = is_float32 ? std::ranges::find_if(ticks, fits_all) : ticks.end();
  for (double& number : numbers) {
    const double off = miss(number, tick == ticks.end() ? day : *tick);
    if (off != 0 && std::abs(off) <= std::min(reach(number), step > 0 ? step / 4 : 3600))
      number = units.encode(units.decode(number).value_or(0) - off);
  }
}

/// A time that is missing from a regular series is that which its neighbours leave room for.
void restore_missing(const TimeUnits& units, FileTimes& file, Journal& journal) {
  const std::vector<Instant> instants = instants_of(units, file.values);
  const auto is_known = [](Instant instant) { return !std::isnan(instant); };
  const Index missing = file.count - std::ranges::count_if(instants, is_known);
  const double step = usual_difference(instants);
  if (missing == 0 || step == 0 || 2 * missing > file.count) return;
  std::vector<double> values = file.values;
  for (Range run = {0, 0}; run.end < file.count;) {
    run.begin = std::find_if_not(instants.begin() + run.end, instants.end(), is_known) - instants.begin();
    run.end = std::find_if(instants.begin() + run.begin, instants.end(), is_known) - instants.begin();
    const Index anchor = run.begin > 0 ? run.begin - 1 : run.end;
    const auto instant_of = [&](Index t) {
      return advanced(units.calendar(), instants[anchor], step, t - anchor);
    };
    if (run.end < file.count && std::abs(instant_of(run.end) - instants[run.end]) > 0.25 * std::abs(step))
      return;
    for (Index t = run.begin; t < run.end; ++t) values[t] = units.encode(instant_of(t));
  }
  file.values = std::move(values);
  journal.notice("{}: {} had no time, and got that which the regular series leaves.", file.path,
                 counted(missing, "step"));
}

bool enclose(std::span<const double> bounds, std::span<const double> times) {
  for (std::size_t t = 0; t < times.size(); ++t) {
    const auto [low, high] = std::minmax(bounds[2 * t], bounds[2 * t + 1]);
    const double slack = 0.1 * (high - low) + 1e-7 * std::abs(high);
    if (!(low - slack <= times[t] && times[t] <= high + slack)) return false;
  }
  return true;
}

/// A climatology's bounds run from the start of its period in the first year to the end of it in the last.
/// This makes them those of the stamp's own year, or returns false.
bool fold_years(const TimeUnits& units, FileTimes& file, double step) {
  const cf::Calendar calendar = units.calendar();
  const auto latest_up_to = [&](Instant instant, Instant limit) {
    Index years = cf::date_at(calendar, limit).year - cf::date_at(calendar, instant).year;
    if (advanced(calendar, instant, 365 * day, years) > limit) --years;
    return advanced(calendar, instant, 365 * day, years);
  };
  const std::vector<Instant> stamps = instants_of(units, file.values);
  const std::vector<Instant> edges = instants_of(units, file.bounds);
  for (Index t = 0; t < file.count; ++t) {
    if (std::isnan(stamps[t] + edges[2 * t] + edges[2 * t + 1])) return false;
    const Instant lower = latest_up_to(edges[2 * t], stamps[t]);
    const Instant upper = latest_up_to(edges[2 * t + 1], advanced(calendar, lower, 365 * day, 1));
    if (stamps[t] > upper || (step > 0 && upper - lower > 1.5 * step)) return false;
    file.bounds[2 * t] = units.encode(lower);
    file.bounds[2 * t + 1] = units.encode(upper);
  }
  return true;
}

/// Tools put bounds midway between the stamps. Around stamps on the first of each month, the middle of those
/// falls in one month or the other by chance.
bool have_misleading_bounds(const TimeUnits& units, const FileTimes& file) {
  const std::vector<Instant> stamps = instants_of(units, file.values);
  const std::vector<Instant> edges = instants_of(units, file.bounds);
  bool are_midway = file.count > 2;
  bool shift_a_month = false;
  for (Index t = 0; t < file.count; ++t) {
    const Instant middle = std::midpoint(edges[2 * t], edges[2 * t + 1]);
    if (std::isnan(middle + stamps[t])) return false;
    if (t > 0)
      are_midway &= std::abs(edges[2 * t] - std::midpoint(stamps[t - 1], stamps[t])) <
                    1e-3 * std::abs(stamps[t] - stamps[t - 1]);
    if (middle == stamps[t]) continue;
    const cf::Date date = cf::date_at(units.calendar(), stamps[t]);
    if (cf::date_at(units.calendar(), middle).month == date.month) continue;
    if (date.day == 1 && std::abs(middle - stamps[t]) < 0.1 * std::abs(edges[2 * t + 1] - edges[2 * t]))
      return true;
    shift_a_month = true;
  }
  return are_midway && shift_a_month;
}

void repair_bounds(const TimeUnits& units, FileTimes& file) {
  if (const auto own = TimeUnits::parse(file.bounds_units, units.calendar());
      own && file.bounds_units != file.units) {
    std::vector<double> converted = instants_of(*own, file.bounds);
    for (double& number : converted) number = std::isnan(number) ? number : units.encode(number);
    // Tools that change the units of time also leave the old ones on its bounds.
    if (enclose(converted, file.values) || !enclose(file.bounds, file.values))
      file.bounds = std::move(converted);
  }
  undo_round_off(units, file.is_float32, file.bounds);
  const double step = std::abs(usual_difference(instants_of(units, file.values)));
  const std::vector<Instant> first = instants_of(units, {file.bounds[0], file.bounds[1]});
  const bool spans_years = first[1] - first[0] > 367 * day && step > 0 && step < 100 * day;
  if (file.is_climatology || spans_years ? !fold_years(units, file, step)
                                         : have_misleading_bounds(units, file))
    file.bounds.clear();
}

/// The standard and the proleptic Gregorian calendar have the same dates since the reform.
void join_gregorian(std::span<FileTimes> files) {
  const auto is_modern = [](const FileTimes& file) {
    const auto units = file.why_undated().empty() ? file.time_units() : std::nullopt;
    return units &&
           (units->calendar() == cf::Calendar::standard ||
            units->calendar() == cf::Calendar::proleptic_gregorian) &&
           cf::date_at(units->calendar(), units->decode(std::ranges::min(file.values)).value_or(0)) >=
               cf::Date{1582, 10, 15};
  };
  const auto is_like_first = [&](const FileTimes& file) {
    return cf::parse_calendar(file.calendar) == cf::parse_calendar(files[0].calendar);
  };
  if (std::ranges::all_of(files, is_like_first) || !std::ranges::all_of(files, is_modern)) return;
  const TimeUnits target = files[0].time_units().value();
  for (FileTimes& file : files) {
    if (is_like_first(file)) continue;
    const TimeUnits own = file.time_units().value();
    for (std::vector<double>* numbers : {&file.values, &file.bounds}) {
      for (double& number : *numbers)
        number =
            target.encode(cf::same_date(own.decode(number).value_or(0), own.calendar(), target.calendar()));
    }
    file.units = files[0].units;
    file.calendar = files[0].calendar;
  }
}

/// CESM stamps a mean at the end of its period, so January's is dated 1 February, and only its bounds say so.
/// Without them, means that are stamped on the first of a month are judged by the signs that are left.
TimeStamp likely_stamp(std::span<const FileTimes> files, std::span<const Instant> stamps,
                       cf::Calendar calendar, double step) {
  const auto starts_month = [&](Instant instant) {
    return std::fmod(instant, day) == 0 && cf::date_at(calendar, instant).day == 1;
  };
  const bool lost_bounds =
      std::ranges::any_of(files, [](const FileTimes& file) { return !file.lost_bounds.empty(); });
  if (!(lost_bounds || files[0].is_mean) || (step > 0 && step < 27 * day) ||
      !std::ranges::all_of(stamps, starts_month))
    return TimeStamp::start;
  const bool is_like_cesm = calendar == cf::Calendar::no_leap;
  const bool starts_at_zero =
      std::ranges::any_of(files, [](const FileTimes& file) { return file.values[0] == 0; });
  if (step >= 32 * day || cf::date_at(calendar, stamps.front()).month != 2)
    return lost_bounds && is_like_cesm && !starts_at_zero ? TimeStamp::automatic : TimeStamp::start;
  const bool ends_in_january = cf::date_at(calendar, stamps.back()).month == 1;
  if (ends_in_january && lost_bounds && is_like_cesm && !starts_at_zero) return TimeStamp::end;
  return ends_in_january || lost_bounds || is_like_cesm ? TimeStamp::automatic : TimeStamp::start;
}

std::string settle_stamps(std::span<FileTimes> files, TimeStamp chosen, Journal& journal) {
  const auto lacks_bounds = [](const FileTimes& file) { return file.bounds.empty(); };
  const auto first = std::ranges::find_if(files, lacks_bounds);
  if (first == files.end() ||
      !std::ranges::all_of(files, [](const FileTimes& file) { return file.why_undated().empty(); }))
    return {};
  std::vector<Instant> stamps;
  for (const FileTimes& file : files) append(stamps, instants_of(file.time_units().value(), file.values));
  std::ranges::sort(stamps);
  const double step = usual_difference(stamps);
  const TimeStamp stamp = chosen != TimeStamp::automatic
                              ? chosen
                              : likely_stamp(files, stamps, first->time_units().value().calendar(), step);
  const std::string lack =
      first->lost_bounds.empty() ? "has no bounds of time" : "lacks " + first->lost_bounds;
  if (stamp == TimeStamp::automatic)
    return phrase(
        "{} {}, so its stamps on the first of a month may start their periods or, as in CESM, end them. "
        "Choose <time-stamp start> or <time-stamp end>.",
        first->path, lack);
  if (stamp == TimeStamp::start) return {};
  if (chosen == TimeStamp::automatic)
    journal.notice(
        "{} {}. Its means run from February to January, so each is taken to be stamped at the end of its "
        "month. <time-stamp start> says otherwise.",
        first->path, lack);
  for (FileTimes& file : files) {
    if (!lacks_bounds(file)) continue;
    const TimeUnits units = file.time_units().value();
    for (const Instant end : instants_of(units, file.values))
      file.bounds.insert(
          file.bounds.end(),
          {units.encode(advanced(units.calendar(), end, step > 0 ? step : 30 * day, -1)), units.encode(end)});
  }
  return {};
}

/// A download that breaks off leaves zeros, in the times as in the data.
void check_end(const FileTimes& file) {
  const auto last =
      std::ranges::find_if(file.values.rbegin(), file.values.rend(), [](double value) { return value != 0; });
  if (last == file.values.rbegin() || file.values.rend() - last < 2 || !(last[0] > last[1] && last[1] > 0))
    return;
  throw input_error(
      "{}: its times are all zeros from step {} (from 0) on, as when a download breaks off. Download it "
      "again, or cut those steps off.",
      file.path, file.values.rend() - last);
}

}  // namespace

std::string repair_times(std::span<FileTimes> files, const spec::Input& input, Journal& journal) {
  if (!input.time_axis) {
    std::set<std::string> spellings;
    for (const FileTimes& file : files) spellings.insert(file.units);
    for (const std::string& units : spellings) name_plain_dates(files, units, journal);
  } else {
    impose_time_axis(files, *input.time_axis);
  }
  bool has_stray_bounds = false;
  for (FileTimes& file : files) {
    if (const auto units = file.time_units()) {
      if (!input.trusts_values) check_end(file);
      undo_round_off(*units, file.is_float32, file.values);
      restore_missing(*units, file, journal);
      if (!file.bounds.empty()) repair_bounds(*units, file);
    }
    if (file.bounds.empty()) continue;
    const bool is_instant =
        file.is_mean && file.bounds[0] == file.bounds[1] && file.bounds.back() == file.bounds.end()[-2];
    if (!is_instant && enclose(file.bounds, file.values)) continue;
    file.bounds.clear();
    file.lost_bounds = "usable bounds of time";
    if (!is_instant && !std::exchange(has_stray_bounds, true))
      journal.notice("{}: the bounds of time do not enclose its values, and are ignored.", file.path);
  }
  join_gregorian(files);
  return settle_stamps(files, input.time_stamp, journal);
}

}  // namespace eofkit::dataset
