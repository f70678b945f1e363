#include "dataset/time/timeline.hpp"

#include <cmath>
#include <numeric>
#include <set>

#include "core/text.hpp"

namespace eofkit::dataset {
namespace {

/// Seconds. Well above the rounding of an Instant, and below any real step.
constexpr double same_time = 1e-3;

/// Every step in the order of members and then of files, with its numbers as stored.
Timeline concatenate(std::span<const FileTimes> files) {
  Timeline timeline{
      .has_values = true, .has_bounds = true, .units = files[0].units, .calendar_name = files[0].calendar};
  std::set<Member> labels;
  for (const FileTimes& file : files) labels.insert(file.members.begin(), file.members.end());
  timeline.members.assign(labels.begin(), labels.end());
  std::vector<double> positions(labels.size());
  timeline.samples.edit().reserve(
      std::transform_reduce(files.begin(), files.end(), Index{0}, std::plus(),
                            [](const FileTimes& file) { return file.count * std::ssize(file.members); }));
  for (Index f = 0; f < std::ssize(files); ++f) {
    const FileTimes& file = files[f];
    const Index members = std::ssize(file.members);
    timeline.has_values = timeline.has_values && !file.values.empty() && file.units == timeline.units &&
                          std::ranges::none_of(file.values, [](double value) { return std::isnan(value); });
    timeline.has_bounds = timeline.has_bounds && !file.bounds.empty();
    for (Index step = 0; step < file.count * members; ++step) {
      const Index t = step / members;
      Sample sample{.file = f, .step = step};
      sample.member = count_below(timeline.members, file.members[step % members]);
      sample.instant = sample.middle = positions[sample.member]++;
      if (!file.values.empty()) sample.value = file.values[t];
      if (!file.bounds.empty()) sample.lower_bound = file.bounds[2 * t];
      if (!file.bounds.empty()) sample.upper_bound = file.bounds[2 * t + 1];
      timeline.samples.edit().push_back(sample);
    }
  }
  if (labels.size() > 1) std::ranges::stable_sort(timeline.samples.edit(), {}, &Sample::member);
  return timeline;
}

void order_by_date(Timeline& timeline, std::span<const FileTimes> files,
                   std::span<const cf::TimeUnits> units) {
  std::vector<cf::Instant> starts(units.size(), HUGE_VAL);
  for (Sample& sample : timeline.samples.edit()) {
    const cf::TimeUnits& own = units[sample.file];
    sample.instant = own.decode(sample.value).value();
    starts[sample.file] = std::min(starts[sample.file], sample.instant);
    const auto lower = own.decode(sample.lower_bound);
    const auto upper = own.decode(sample.upper_bound);
    const bool has_bounds = !files[sample.file].bounds.empty() && lower && upper;
    sample.middle = has_bounds ? std::midpoint(*lower, *upper) : sample.instant;
    timeline.has_bounds = timeline.has_bounds && has_bounds;
  }
  // Among equal times, the file that starts earlier comes first.
  std::ranges::sort(timeline.samples.edit(), {}, [&](const Sample& sample) {
    return std::tuple(sample.member, std::round(sample.instant / same_time), starts[sample.file], sample.file,
                      sample.step);
  });
}

/// The seconds between neighbours of one member, or only between those that also share a file.
std::vector<double> steps_between(std::span<const Sample> samples, bool within_files) {
  std::vector<double> steps;
  for (std::size_t i = 1; i < samples.size(); ++i) {
    if (samples[i].member == samples[i - 1].member &&
        (!within_files || samples[i].file == samples[i - 1].file))
      steps.push_back(samples[i].instant - samples[i - 1].instant);
  }
  return steps;
}

Error nothing_along(const std::string& path, const cf::Slice& slice, Index length) {
  return input_error("{}: <isel> selects nothing along {}, which has the indices 0 to {}.", path,
                     slice.dimension, length - 1);
}

void keep_members(Timeline& timeline, const SampleChoice& choice, const std::string& path) {
  for (const cf::Slice& slice : choice.members) {
    const auto axis = std::ranges::find(choice.member_dimensions, slice.dimension, base_name) -
                      choice.member_dimensions.begin();
    std::vector<double> labels;
    for (const Member& member : timeline.members) labels.push_back(member[axis]);
    labels = sorted_distinct(std::move(labels));
    std::erase_if(timeline.samples.edit(), [&](const Sample& sample) {
      return !slice.contains(count_below(labels, timeline.members[sample.member][axis]), std::ssize(labels));
    });
    if (timeline.samples.empty()) throw nothing_along(path, slice, std::ssize(labels));
  }
}

void keep_steps(Timeline& timeline, const SampleChoice& choice, const std::string& path) {
  if (choice.steps.empty()) return;
  std::vector<Index> lengths(timeline.members.size());
  for (const Sample& sample : timeline.samples) ++lengths[sample.member];
  std::vector<Index> positions(lengths.size());
  std::vector<Sample> kept;
  for (const Sample& sample : timeline.samples) {
    const Index position = positions[sample.member]++;
    const auto has_it = [&](const cf::Slice& slice) {
      return slice.contains(position, lengths[sample.member]);
    };
    if (std::ranges::all_of(choice.steps, has_it)) kept.push_back(sample);
  }
  if (kept.empty()) throw nothing_along(path, choice.steps[0], std::ranges::max(lengths));
  timeline.samples = SharedVector(std::move(kept));
}

void keep_period(Timeline& timeline, const spec::Given<cf::DateRange>& dates, const std::string& path) {
  if (!timeline.doubt.empty()) throw input_error("{}: {}", path, timeline.doubt);
  const cf::Calendar calendar = timeline.calendar.value();
  const cf::Period period = dates.in(calendar, path + ": " + dates.words);
  const auto [first, last] = std::ranges::minmax(timeline.samples, {}, &Sample::middle);
  std::erase_if(timeline.samples.edit(),
                [&](const Sample& sample) { return !period.contains(sample.middle); });
  if (timeline.samples.empty())
    throw input_error("{}: {} selects nothing: the data runs from {} to {}. Choose a period within that.",
                      path, dates.words, cf::format_instant(calendar, first.middle),
                      cf::format_instant(calendar, last.middle));
}

/// Months differ in length by a tenth.
bool are_mostly(std::span<const double> steps, double usual) {
  const auto is_usual = [&](double step) { return std::abs(step - usual) < 0.15 * usual; };
  return 2 * std::ranges::count_if(steps, is_usual) >= std::ssize(steps);
}

/// The record's step, which its repeats must not shorten. In order of time, no neighbours share a file if
/// each file has one map, or if files cover the same period. The step is then the files' own, unless they
/// interleave more finely than two copies would. It is 0 for an irregular record.
double step_despite_repeats(std::span<const Sample> samples, Index files) {
  if (const double step = lower_median(steps_between(samples, true)); step > 0) return step;
  std::vector<double> gaps = steps_between(samples, false);
  if (gaps.empty()) return 0;
  const auto quartile = gaps.begin() + std::ssize(gaps) * 3 / 4;
  std::ranges::nth_element(gaps, quartile);

  std::vector<const Sample*> latest(files);
  std::vector<double> own_steps;
  for (const Sample& sample : samples) {
    const Sample* before = std::exchange(latest[sample.file], &sample);
    if (before != nullptr && before->member == sample.member)
      own_steps.push_back(sample.instant - before->instant);
  }
  const double own = lower_median(std::move(own_steps));
  if (own > 0 && *quartile > 0.4 * own) return own;
  const double usual = lower_median(gaps);
  return are_mostly(gaps, usual) ? usual : 0;
}

void settle_overlaps(Timeline& timeline, std::span<const FileTimes> files, const SampleChoice& choice,
                     Journal& journal) {
  Overlap overlap = choice.overlap;
  std::vector<Sample>& samples = timeline.samples.edit();
  const double step = step_despite_repeats(samples, std::ssize(files));
  const auto month_of = [&](const Sample& sample) {
    return cf::month_after(cf::date_at(timeline.calendar.value(), sample.middle), 0);
  };
  // Two files can give one step slightly different stamps, as when one of them stores float32, and one month
  // quite different ones.
  const auto repeats = [&](const Sample& earlier, const Sample& later) {
    if (later.member != earlier.member) return false;
    if (later.file == earlier.file)
      return !choice.keeps_repeats && later.instant - earlier.instant < same_time;
    return later.instant - earlier.instant < std::max(same_time, step / 20) ||
           (timeline.has_bounds && std::abs(later.middle - earlier.middle) < same_time) ||
           (std::abs(step / cf::seconds_per_day - 30) < 2.5 &&
            later.instant - earlier.instant < 0.75 * step && month_of(later) == month_of(earlier));
  };
  Index kept = 0;
  for (const Sample& sample : samples) {
    if (kept == 0 || !repeats(samples[kept - 1], sample)) {
      samples[kept++] = sample;
    } else if (overlap == Overlap::error) {
      const std::string& earlier = files[samples[kept - 1].file].path;
      const std::string message =
          sample.file == samples[kept - 1].file
              ? phrase("{} is in {} more than once. Choose with <overlap first> or <overlap last>.",
                       timeline.describe(sample), earlier)
              : phrase(
                    "{} is in both {} and {}. Leave one file out, or choose with <overlap first> or <overlap "
                    "last>. If they are members of an ensemble, add <sample-dim> with an attribute that "
                    "tells them "
                    "apart, such as source_id, or <sample-dim file>.",
                    timeline.describe(sample), earlier, files[sample.file].path);
      if (!choice.tolerates_overlap) throw input_error("{}", message);
      journal.notice(message);
      overlap = Overlap::first;
    } else if (overlap == Overlap::last) {
      samples[kept - 1] = sample;
    }
  }
  if (const Index left_out = std::ssize(samples) - kept; left_out > 0) {
    journal.notice("Left out {} whose time is also that of {} one.", counted(left_out, "step"),
                   overlap == Overlap::first ? "an earlier" : "a later");
  }
  samples.resize(kept);
}

/// Files that cover the same period with other time stamps would count it twice.
void note_interleaving(const Timeline& timeline, std::span<const FileTimes> files, Journal& journal) {
  std::vector<bool> has_begun(files.size());
  for (std::size_t i = 0; i < timeline.samples.size(); ++i) {
    const Sample& sample = timeline.samples[i];
    if (i > 0 && sample.member != timeline.samples[i - 1].member) has_begun.assign(files.size(), false);
    if (has_begun[sample.file] && timeline.samples[i - 1].file != sample.file) {
      journal.notice(
          "{} and {} cover the same period at different times, first near {}. All their steps count as "
          "samples.",
          files[sample.file].path, files[timeline.samples[i - 1].file].path, timeline.describe(sample));
      return;
    }
    has_begun[sample.file] = true;
  }
}

void find_holes(Timeline& timeline, Journal& journal) {
  const std::span<const Sample> samples = timeline.samples;
  const std::vector<double> steps = steps_between(samples, false);
  if (steps.empty()) return;
  const double usual = timeline.usual_step = lower_median(steps);

  const auto holes = std::ranges::count_if(steps, [&](double step) { return step > 1.5 * usual; });
  timeline.is_regular = are_mostly(steps, usual);
  if (holes == 0 || !timeline.is_regular) return;
  const auto before = std::ranges::adjacent_find(
      samples, [&](auto& a, auto& b) { return a.member == b.member && !timeline.are_adjacent(a, b); });
  journal.notice("The series has {}{} between {} and {}. Is a file missing?", counted(holes, "hole"),
                 holes > 1 ? ", the first" : "", timeline.describe(*before),
                 timeline.describe(*(before + 1)));
}

/// Puts every sample's numbers in one set of units that other programs can read.
void unify_units(Timeline& timeline, std::span<const FileTimes> files, std::span<const cf::TimeUnits> units,
                 Journal& journal) {
  const Sample& first = timeline.samples[0];
  const cf::Calendar calendar = *timeline.calendar;
  const auto date_at = [&](cf::Instant instant) { return cf::date_at(calendar, instant); };
  // Readers refuse a year 0 in the two historical calendars, where it marks a climatology.
  const bool is_historical = calendar == cf::Calendar::standard || calendar == cf::Calendar::julian;
  const cf::Calendar written =
      is_historical && date_at(first.instant).year < 1 ? cf::Calendar::proleptic_gregorian : calendar;

  timeline.units = files[first.file].units;
  timeline.calendar_name = files[first.file].calendar;
  if (written != calendar || (timeline.calendar_name != cf::name_of(calendar) &&
                              !is_one_of(timeline.calendar_name, {"", "gregorian", "365_day", "366_day"}))) {
    timeline.calendar_name = cf::name_of(written);
  }
  const bool keeps_units = units[first.file].is_portable() && written == calendar;
  if (!keeps_units) {
    const bool exact_in_days = std::ranges::all_of(timeline.samples, [](const Sample& sample) {
      return std::fmod(sample.instant, cf::seconds_per_day / 8) == 0;
    });
    timeline.units = fmt::format("{} since {:04}-01-01 00:00:00", exact_in_days ? "days" : "seconds",
                                 date_at(first.instant).year);
    journal.info("Time in '{}' is written as '{}'.", files[first.file].units, timeline.units);
  }
  const auto target = cf::TimeUnits::parse(timeline.units, written);
  if (!target)
    throw input_error("{}: its dates are too far from the present. Correct the time units.",
                      files[first.file].path);
  for (Sample& sample : timeline.samples.edit()) {
    if (keeps_units && files[sample.file].units == timeline.units) continue;
    for (double* number : {&sample.value, &sample.lower_bound, &sample.upper_bound}) {
      *number = target->encode(same_date(units[sample.file].decode(*number).value_or(0), calendar, written));
    }
  }
}

}  // namespace

std::string describe_duration(double seconds) {
  constexpr double month = 30.44 * cf::seconds_per_day;
  for (const auto& [name, length] : {std::pair("year", 12 * month), {"month", month}}) {
    const double count = std::round(seconds / length);
    if (count >= 1 && std::abs(seconds / length - count) < 0.1) return counted(std::llround(count), name);
  }
  for (const auto& [name, length] : {std::pair("day", cf::seconds_per_day), {"hour", 3600}, {"minute", 60}}) {
    if (seconds >= length)
      return fmt::format("{:g} {}{}", seconds / length, name, seconds == length ? "" : "s");
  }
  return fmt::format("{:g} s", seconds);
}

std::string Timeline::describe(const Sample& sample) const {
  return calendar ? cf::format_instant(*calendar, sample.instant) : fmt::format("sample {}", sample.instant);
}

std::vector<std::string> Timeline::labels_of(Index member) const {
  std::vector<std::string> labels;
  for (const double label : members[member])
    labels.push_back(has_names(labels.size()) ? member_names[labels.size()][std::llround(label)]
                                              : fmt::format("{}", label));
  return labels;
}

std::vector<bool> Timeline::adjacency() const {
  std::vector<bool> follows(samples.size());
  for (std::size_t t = 1; t < follows.size(); ++t) follows[t] = are_adjacent(samples[t - 1], samples[t]);
  return follows;
}

void Timeline::adopt_written_calendar() {
  if (!calendar || cf::parse_calendar(calendar_name) == calendar) return;
  const cf::Calendar written = cf::parse_calendar(calendar_name).value();
  for (Sample& sample : samples.edit()) {
    for (cf::Instant* instant : {&sample.instant, &sample.middle})
      *instant = same_date(*instant, *calendar, written);
  }
  calendar = written;
}

std::string Timeline::describe_span() const {
  const auto [first, last] = std::ranges::minmax(samples, {}, &Sample::instant);
  return fmt::format("{} to {}", describe(first), describe(last));
}

Timeline merge_times(std::span<const FileTimes> files, const SampleChoice& choice, Journal& journal) {
  Timeline timeline = concatenate(files);
  const std::string& path = files[0].path;
  const std::string obstacle = files[0].why_undated();
  std::vector<cf::TimeUnits> units;
  for (const FileTimes& file : files) {
    if (const std::string own = file.why_undated(); own.empty() != obstacle.empty()) {
      throw input_error(
          "{}: {}, so it cannot be put in order with {}. Correct its time coordinate, or leave it out.",
          own.empty() ? path : file.path, own + obstacle, own.empty() ? file.path : path);
    }
    if (!obstacle.empty()) continue;
    if (const cf::Calendar own = units.emplace_back(file.time_units().value()).calendar();
        own != units[0].calendar())
      throw input_error(
          "{} uses the {} calendar, but {} uses {}. Analyse them apart, or as members with <sample-dim>.",
          file.path, cf::name_of(own), path, cf::name_of(units[0].calendar()));
  }
  keep_members(timeline, choice, path);

  if (!obstacle.empty()) {
    if (choice.period) {
      throw input_error("{}: <time> needs dates, but {}. Give them with <time-axis>, or select with <isel>.",
                        path, obstacle);
    }
    keep_steps(timeline, choice, path);
    if (!choice.steps.empty()) timeline.usual_step = real(choice.steps.back().step);
    timeline.has_bounds = timeline.has_bounds && timeline.has_values;
    if (files.size() > 1 || !files[0].values.empty()) {
      journal.notice("{}: {}. Samples keep their stored order{}.", path, obstacle,
                     files.size() > 1 ? ", and files are ordered by name" : "");
    }
    return timeline;
  }
  timeline.calendar = units[0].calendar();
  timeline.doubt = choice.doubt;
  timeline.has_values = true;
  order_by_date(timeline, files, units);
  // Unless steps are counted first, an overlap outside the period does not matter.
  if (choice.period && choice.steps.empty()) keep_period(timeline, *choice.period, path);
  settle_overlaps(timeline, files, choice, journal);
  keep_steps(timeline, choice, path);
  if (choice.period) keep_period(timeline, *choice.period, path);
  note_interleaving(timeline, files, journal);
  find_holes(timeline, journal);
  unify_units(timeline, files, units, journal);
  return timeline;
}

}  // namespace eofkit::dataset
