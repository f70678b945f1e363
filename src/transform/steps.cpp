#include "transform/steps.hpp"

#include <cmath>
#include <map>
#include <numeric>

#include "cf/time/time_units.hpp"
#include "core/text.hpp"

namespace eofkit::transform {
namespace {

struct Cadence {
  Resample period;
  const char* name;
  double days;
};

constexpr std::array<Cadence, 3> cadences = {
    {{Resample::year, "year", 365.25}, {Resample::month, "month", 30.44}, {Resample::day, "day", 1}}};

cf::Date period_start(cf::Date date, Resample period) {
  return {date.year, period == Resample::year ? 1 : date.month, period == Resample::day ? date.day : 1};
}

cf::Date period_end(cf::Calendar calendar, cf::Date start, Resample period) {
  return period == Resample::day ? cf::date_of(calendar, cf::day_number(calendar, start) + 1)
                                 : cf::month_after(start, period == Resample::year ? 12 : 1);
}

/// As for a season, a period is whole unless the record starts or ends within it, or one of its months, or
/// days, lacks much. What no period has, such as the nights or the weekends, none lacks.
std::vector<bool> whole_periods(const dataset::Timeline& source, std::span<const Range> runs,
                                const Cadence& cadence) {
  const cf::Calendar calendar = source.calendar.value();
  const std::span<const dataset::Sample> samples = source.samples;
  const double step = source.usual_step;
  const Resample unit = cadence.period == Resample::day ? Resample::day : Resample::month;
  const auto date_of = [&](Index i) { return cf::date_at(calendar, samples[i].middle); };
  std::vector<std::map<cf::Date, double>> counts(runs.size());
  std::vector<dataset::Margins> margins;
  double most = 0;
  for (std::size_t r = 0; r < runs.size(); ++r) {
    for (Index i = runs[r].begin; i < runs[r].end; ++i) {
      // A step or two that are missing here and there leave no part uncovered.
      const double reach =
          i + 1 < runs[r].end ? std::round((samples[i + 1].middle - samples[i].middle) / step) : 1;
      most =
          std::max(most, counts[r][period_start(date_of(i), unit)] += reach <= 3 ? std::max(1.0, reach) : 1);
    }
    const cf::Date start = period_start(date_of(runs[r].begin), cadence.period);
    margins.push_back(
        {samples[runs[r].begin].middle - start_of(calendar, start),
         start_of(calendar, period_end(calendar, start, cadence.period)) - samples[runs[r].end - 1].middle});
  }
  std::vector<Index> covered;
  for (const auto& own : counts) {
    covered.push_back(std::ranges::count_if(own, [&](const auto& entry) {
      const Index days = cf::day_number(calendar, period_end(calendar, entry.first, unit)) -
                         cf::day_number(calendar, entry.first);
      return !source.is_regular ||
             entry.second >=
                 least_coverage * std::min(most, std::floor(real(days) * cf::seconds_per_day / step));
    }));
  }
  // Months differ in length.
  const dataset::Margins widest = dataset::widest_margins(
      margins, step > 20 * cf::seconds_per_day ? step + 2 * cf::seconds_per_day : step);
  const auto ends_record = [&](Index i, int way) {
    return !Range{0, std::ssize(samples)}.contains(i + way) || samples[i + way].member != samples[i].member;
  };
  const Index most_covered = source.is_regular ? std::ranges::max(covered) : 0;
  std::vector<bool> is_whole;
  for (std::size_t r = 0; r < runs.size(); ++r) {
    const bool is_cut = (ends_record(runs[r].begin, -1) && margins[r].before > widest.before) ||
                        (ends_record(runs[r].end - 1, 1) && margins[r].after > widest.after);
    is_whole.push_back(samples.size() == 1 || (covered[r] >= most_covered && !is_cut));
  }
  return is_whole;
}

Steps resampled(dataset::Field& field, const Cadence& cadence, Journal& journal) {
  const dataset::Timeline& source = field.timeline;
  const cf::Calendar calendar = require_dates(source, phrase("<resample>"));
  const double length = cadence.days * cf::seconds_per_day;
  if (source.usual_step > 1.15 * length) {
    throw input_error("its steps are {} apart, so it has no means for each {}. Resample to a longer period.",
                      dataset::describe_duration(source.usual_step), cadence.name);
  }
  const auto period_of = [&](Index i) {
    return period_start(cf::date_at(calendar, source.samples[i].middle), cadence.period);
  };
  Steps steps{.timeline = source};
  dataset::Timeline& timeline = steps.timeline;
  timeline.samples = {};
  timeline.has_bounds = true;
  timeline.usual_step = length;
  timeline.is_regular = true;
  for (Range run; run.end < std::ssize(source.samples); steps.sources.push_back(run)) {
    run.begin = run.end;
    const dataset::Sample& first = source.samples[run.begin];
    const cf::Date start = period_of(run.begin);
    while (run.end < std::ssize(source.samples) && source.samples[run.end].member == first.member &&
           period_of(run.end) == start)
      ++run.end;
    const cf::Date end = period_end(calendar, start, cadence.period);
    timeline.samples.edit().push_back(spanning(source, first, start, end));
  }
  const std::vector<bool> is_whole = whole_periods(source, steps.sources, cadence);
  const Index partial = std::count(is_whole.begin(), is_whole.end(), false);
  if (partial == steps.size())
    throw input_error(
        "it runs from {}, and covers no {} whole. Add more data, or resample to a shorter period.",
        source.describe_span(), cadence.name);
  if (partial == 0) return steps;
  const Range first = steps.sources[std::find(is_whole.begin(), is_whole.end(), false) - is_whole.begin()];
  journal.notice("Dropped {} that the data covers only in part, the first from {}.",
                 counted(partial, cadence.name), source.describe(source.samples[first.begin]));
  steps.keep(is_whole, field);
  return steps;
}

/// What two samples share if they are for the same time.
using TimeKey = std::tuple<std::string, cf::Date, Index, Index>;  // Member, day, minute, earlier copies.

std::vector<TimeKey> keys_of(const dataset::Timeline& timeline, double step) {
  const auto* cadence = std::ranges::find_if(
      cadences, [&](const Cadence& one) { return step > 0.9 * one.days * cf::seconds_per_day; });
  std::vector<TimeKey> keys;
  std::map<TimeKey, Index> copies;
  for (const dataset::Sample& sample : timeline.samples) {
    TimeKey key = {join(timeline.labels_of(sample.member), "\n"), {}, 0, 0};
    if (timeline.calendar && cadence != cadences.end()) {
      std::get<1>(key) = period_start(cf::date_at(*timeline.calendar, sample.middle), cadence->period);
    } else if (timeline.calendar) {
      const Index minutes = std::llround(sample.middle / 60);
      std::get<1>(key) = cf::date_at(*timeline.calendar, 60 * real(minutes));
      std::get<2>(key) = minutes - cf::floor_div(minutes, 1440) * 1440;
    }
    std::get<3>(key) = copies[key]++;
    keys.push_back(key);
  }
  return keys;
}

/// The usual case, which needs no keys.
bool are_the_same_dates(const dataset::Timeline& a, const dataset::Timeline& b) {
  const auto key = [](const dataset::Sample& sample) { return std::pair(sample.member, sample.middle); };
  return a.calendar == b.calendar && a.members == b.members && a.member_names == b.member_names &&
         std::ranges::equal(a.samples, b.samples, {}, key, key);
}

/// The least difference between times that are no dates. 0 if they do not run one way, and so tell nothing.
double least_difference(const dataset::Timeline& timeline) {
  const std::span<const dataset::Sample> samples = timeline.samples;
  std::vector<double> rises;
  for (std::size_t i = 1; i < samples.size() && timeline.has_values; ++i) {
    if (samples[i].member == samples[i - 1].member) rises.push_back(samples[i].value - samples[i - 1].value);
  }
  if (rises.empty()) return 0;
  const auto [least, most] = std::ranges::minmax(rises);
  return std::max({0.0, least, -most});
}

/// Samples without dates are matched in order. Throws an input error if their times, in the same units, show
/// that to be wrong. They may be stamped elsewhere in a step, or be bare counts from 0 and from 1.
void check_undated(const dataset::Timeline& own, const dataset::Timeline& other,
                   std::span<const Index> matches) {
  const auto is_count = [](const dataset::Timeline& timeline) {
    return timeline.units.empty() && (timeline.samples[0].value == 0 || timeline.samples[0].value == 1);
  };
  const double step = std::min(least_difference(own), least_difference(other));
  if (step == 0 || own.units != other.units || (is_count(own) && is_count(other))) return;
  for (std::size_t i = 0; i < matches.size(); ++i) {
    if (matches[i] < 0) continue;
    const double first = own.samples[i].value;
    const double second = other.samples[matches[i]].value;
    if (std::abs(first - second) > 0.75 * step)
      throw input_error(
          "they have no dates, and taken in order the time {:g} of one would go with {:g} of the other. "
          "Select the same ones with <isel>, or give both dates with <time-axis>.",
          first, second);
  }
}

}  // namespace

cf::Calendar require_dates(const dataset::Timeline& timeline, std::string_view option) {
  if (!timeline.calendar)
    throw input_error("it has no dates, which {} needs. Give them with <time-axis>.", option);
  if (!timeline.doubt.empty()) throw input_error("{}", timeline.doubt);
  return *timeline.calendar;
}

void Steps::keep(const std::vector<bool>& is_kept, dataset::Field& field) {
  if (std::ranges::find(is_kept, false) == is_kept.end()) return;
  timeline.samples.keep(is_kept);
  keep_flagged(sources, is_kept);
  std::vector<bool> is_source(field.timeline.samples.size());
  Index kept = 0;
  for (Range& own : sources) {
    std::fill(is_source.begin() + own.begin, is_source.begin() + own.end, true);
    own = {kept, kept + own.size()};
    kept = own.end;
  }
  field.keep_samples(is_source);
  for (Index step = 0; step < size(); ++step) {
    const dataset::Sample& first = field.timeline.samples[sources[step].begin];
    timeline.samples.edit()[step].file = first.file;
    timeline.samples.edit()[step].column = first.column;
  }
}

std::vector<Index> Steps::with_values(std::span<const Index> source_has_value) const {
  std::vector<double> shares;
  for (const Range own : sources)
    shares.push_back(real(std::ranges::count(source_has_value.subspan(own.begin, own.size()), 1)) /
                     real(own.size()));
  std::vector<double> sorted = shares;
  std::erase(sorted, 0.0);
  std::ranges::sort(sorted);
  const double usual = sorted.empty() ? 1 : sorted[sorted.size() / 2];
  std::vector<Index> flags;
  for (Index step = 0; step < size(); ++step) {
    const bool is_end = step == 0 || step + 1 == size() || shares[step - 1] == 0 || shares[step + 1] == 0;
    flags.push_back(shares[step] >= (is_end ? least_coverage : 0.5) * usual ? 1 : 0);
  }
  return flags;
}

dataset::PeriodStart period_starts(Resample resample) {
  if (resample == Resample::none) return {};
  return [resample](cf::Date date) { return period_start(date, resample); };
}

Steps steps_of(dataset::Field& field, Resample resample, Journal& journal) {
  const auto* cadence = std::ranges::find(cadences, resample, &Cadence::period);
  if (cadence == cadences.end()) return each_sample(field);
  return about(field.subject(), [&] { return resampled(field, *cadence, journal); });
}

Steps each_sample(const dataset::Field& field) {
  Steps steps{field.timeline};
  steps.sources.reserve(field.timeline.samples.size());
  for (Index i = 0; i < std::ssize(field.timeline.samples); ++i) steps.sources.push_back({i, i + 1});
  return steps;
}

dataset::Sample spanning(const dataset::Timeline& timeline, dataset::Sample model, cf::Date begin,
                         cf::Date end) {
  const cf::Calendar calendar = timeline.calendar.value();

  const cf::Calendar written = cf::parse_calendar(timeline.calendar_name).value();
  const cf::TimeUnits units = cf::TimeUnits::parse(timeline.units, written).value();
  model.instant = model.middle = std::midpoint(start_of(calendar, begin), start_of(calendar, end));
  model.lower_bound = units.encode(start_of(written, begin));
  model.upper_bound = units.encode(start_of(written, end));
  model.value = std::midpoint(model.lower_bound, model.upper_bound);
  return model;
}

std::vector<Index> match_times(const dataset::Timeline& own, const dataset::Timeline& other) {
  if (own.calendar.has_value() != other.calendar.has_value())
    throw input_error("only one of them has dates. Give them to both with <time-axis>.");
  if (own.doubt.empty() != other.doubt.empty()) throw input_error("{}", own.doubt + other.doubt);
  if (!own.calendar && own.samples.size() != other.samples.size()) {
    throw input_error("they have {} and {} samples, and no dates to match them by. Select the same ones.",
                      own.samples.size(), other.samples.size());
  }
  const auto [shorter, longer] = std::minmax(own.usual_step, other.usual_step);
  if (own.calendar && own.samples.size() > 1 && other.samples.size() > 1 && longer > 1.15 * shorter) {
    throw input_error("their steps are {} and {} apart. Bring them to the same steps.",
                      dataset::describe_duration(own.usual_step),
                      dataset::describe_duration(other.usual_step));
  }
  if (own.calendar && are_the_same_dates(own, other)) return offsets_of({0, std::ssize(own.samples)});
  std::map<TimeKey, Index> positions;
  for (const TimeKey& key : keys_of(other, longer)) positions.emplace(key, std::ssize(positions));
  std::vector<Index> matches;
  for (const TimeKey& key : keys_of(own, longer)) {
    const auto found = positions.find(key);
    matches.push_back(found == positions.end() ? -1 : found->second);
  }
  if (!own.calendar) check_undated(own, other, matches);
  return matches;
}

}  // namespace eofkit::transform
