#include "dataset/time/member_times.hpp"

#include <cmath>
#include <map>
#include <numeric>

#include "core/text.hpp"
#include "dataset/time/timeline.hpp"

namespace eofkit::dataset {
namespace {

/// Of a step's bounds, or else its stamp.
cf::Instant middle_of(const FileTimes& file, const cf::TimeUnits& units, Index step) {
  const cf::Instant stamp = units.decode(file.values[step]).value();
  if (file.bounds.empty()) return stamp;
  const auto lower = units.decode(file.bounds[2 * step]);
  const auto upper = units.decode(file.bounds[2 * step + 1]);
  return lower && upper ? std::midpoint(*lower, *upper) : stamp;
}

/// The usual step, which all members must share, or 0 if none has two.
double common_step(std::span<const FileTimes> files) {
  std::map<Member, std::pair<std::vector<cf::Instant>, const FileTimes*>> by_member;
  for (const FileTimes& file : files) {
    auto& [middles, model] = by_member[file.members[0]];
    model = &file;
    const cf::TimeUnits units = file.time_units().value();
    for (Index step = 0; step < file.count; ++step) middles.push_back(middle_of(file, units, step));
  }
  std::map<double, const FileTimes*> steps;
  for (auto& entry : by_member) {
    std::vector<double> gaps = sorted_distinct(std::move(entry.second.first));
    std::adjacent_difference(gaps.begin(), gaps.end(), gaps.begin());
    if (gaps.size() > 1) steps.emplace(lower_median(without(std::move(gaps), 0)), entry.second.second);
  }
  if (steps.empty()) return 0;
  const auto& [shortest, finest] = *steps.begin();
  const auto& [longest, coarsest] = *steps.rbegin();
  if (longest > 1.15 * shortest)
    throw input_error(
        "the steps of {} are {} apart, and those of {} {}. Average them alike with `eofkit prepare`.",
        finest->path, describe_duration(shortest), coarsest->path, describe_duration(longest));
  return shortest;
}

/// Whether each month has one stamp, whatever the member.
bool stamp_months_alike(std::span<const FileTimes> files) {
  std::map<cf::Date, cf::Instant> stamps;
  for (const FileTimes& file : files) {
    const cf::TimeUnits units = file.time_units().value();
    for (Index step = 0; step < file.count; ++step) {
      const cf::Date month = cf::month_after(cf::date_at(units.calendar(), middle_of(file, units, step)), 0);
      const cf::Instant stamp = units.decode(file.values[step]).value();
      if (std::abs(stamps.emplace(month, stamp).first->second - stamp) > 1e-4) return false;
    }
  }
  return true;
}

/// Each step gets the bounds of its month, and their midpoint.
void stamp_by_month(FileTimes& file, const cf::TimeUnits& target) {
  const cf::TimeUnits units = file.time_units().value();
  std::vector<double> bounds;
  for (Index step = 0; step < file.count; ++step) {
    const cf::Date date = cf::date_at(units.calendar(), middle_of(file, units, step));
    for (const Index later : {0, 1})
      bounds.push_back(target.encode(real(cf::day_number(target.calendar(), cf::month_after(date, later))) *
                                     cf::seconds_per_day));
    file.values[step] = std::midpoint(bounds[2 * step], bounds[2 * step + 1]);
  }
  file.bounds = std::move(bounds);
}

void keep_dates(FileTimes& file, const cf::TimeUnits& target, double step) {
  const cf::TimeUnits units = file.time_units().value();
  const bool lacks_days =
      units.calendar() == cf::Calendar::day_360 && step > 0 && step < 20 * cf::seconds_per_day;
  for (std::vector<double>* numbers : {&file.values, &file.bounds}) {
    for (double& number : *numbers) {
      const std::optional<cf::Instant> instant = units.decode(number);
      if (!instant) continue;
      if (lacks_days || !cf::exists(target.calendar(), cf::date_at(units.calendar(), *instant)))
        throw input_error(
            "{}: the days of its {} calendar are not those of the other members. Average each by month "
            "first, "
            "with `eofkit prepare` and <resample month>.",
            file.path, cf::name_of(units.calendar()));
      number = target.encode(cf::same_date(*instant, units.calendar(), target.calendar()));
    }
  }
}

}  // namespace

std::vector<std::vector<std::string>> number_members(std::span<FileTimes> files) {
  std::vector<std::vector<std::string>> names(files[0].names.size());
  for (std::size_t d = 0; d < names.size(); ++d) {
    std::vector<std::vector<std::string>> of_files;
    for (const FileTimes& file : files) {
      if (file.names.size() != names.size() || file.names[d].empty() != files[0].names[d].empty())
        throw input_error("{} and {} do not tell their members apart in the same way. Use <sample-dim file>.",
                          files[0].path, file.path);
      append(names[d], of_files.emplace_back(split(file.names[d], "\n")));
    }
    if (names[d].empty()) continue;
    if (names[d].size() == files.size()) std::ranges::sort(names[d]);
    std::map<std::string, double> numbers;
    for (std::string& name : std::exchange(names[d], {})) {
      if (numbers.try_emplace(name, real(std::ssize(names[d]))).second) names[d].push_back(std::move(name));
    }
    for (std::size_t i = 0; i < files.size(); ++i) {
      for (Member& member : files[i].members) member[d] = numbers.at(of_files[i].at(std::llround(member[d])));
    }
  }
  return names;
}

bool mix_calendars(std::span<const FileTimes> files) {
  const auto kind_of = [](const FileTimes& file) {
    const auto calendar = cf::parse_calendar(file.calendar);
    return calendar == cf::Calendar::proleptic_gregorian ? cf::Calendar::standard : calendar;
  };
  return std::ranges::any_of(files,
                             [&](const FileTimes& file) { return kind_of(file) != kind_of(files[0]); });
}

void align_members(std::span<FileTimes> files, Journal& journal) {
  if (!std::ranges::all_of(files, [](const FileTimes& file) { return file.why_undated().empty(); })) return;
  const double step = common_step(files);
  const bool is_monthly = std::abs(step / cf::seconds_per_day - 30) < 2.5;
  const cf::Calendar first = files[0].time_units().value().calendar();
  const bool share_calendar = std::ranges::all_of(
      files, [&](const FileTimes& file) { return file.time_units().value().calendar() == first; });
  if (share_calendar && (!is_monthly || stamp_months_alike(files))) return;

  const cf::Calendar calendar = share_calendar ? first : cf::Calendar::proleptic_gregorian;
  const Index year = cf::date_at(first, middle_of(files[0], files[0].time_units().value(), 0)).year;
  const std::string units = fmt::format("days since {:04}-01-01 00:00:00", std::clamp<Index>(year, 1, 9999));
  const cf::TimeUnits target = cf::TimeUnits::parse(units, calendar).value();
  for (FileTimes& file : files) {
    is_monthly ? stamp_by_month(file, target) : keep_dates(file, target, step);
    file.units = units;
    file.calendar = cf::name_of(calendar);
  }
  journal.notice("The members differ in their {}. {} in the {} calendar.",
                 share_calendar ? "stamps of time" : "calendars",
                 is_monthly ? "Each month is dated at its middle" : "They keep their dates",
                 cf::name_of(calendar));
}

}  // namespace eofkit::dataset
