#include "dataset/timeline.hpp"

#include <cmath>

#include "cf/axes.hpp"
#include "cf/time_units.hpp"
#include "core/text.hpp"
#include "dataset/values.hpp"

namespace eofkit::dataset {
namespace {

/// Seconds. Well above the rounding of an Instant, and below any real step.
constexpr double same_time = 1e-3;

/// A file's units if they give every step a date, or else the reason why not.
struct Decoding {
  std::optional<cf::TimeUnits> units;
  std::string obstacle;
};

Decoding decoding_of(const FileTimes& file) {
  if (file.values.empty()) return {.obstacle = "there is no time coordinate"};
  const auto calendar = cf::parse_calendar(file.calendar);
  if (!calendar) return {.obstacle = fmt::format("the calendar '{}' is not known", file.calendar)};
  const auto units = cf::TimeUnits::parse(file.units, *calendar);
  if (!units) return {.obstacle = fmt::format("the time units '{}' give no dates", file.units)};
  if (!std::ranges::all_of(file.values, [&](double value) { return units->decode(value).has_value(); })) {
    return {.obstacle = "some time values are missing or are not dates"};
  }
  return {.units = units};
}

/// Every step in the order of the files, with its numbers as stored.
Timeline concatenate(std::span<const FileTimes> files) {
  Timeline timeline{
      .has_values = true, .has_bounds = true, .units = files[0].units, .calendar_name = files[0].calendar};
  for (Index f = 0; f < std::ssize(files); ++f) {
    const FileTimes& file = files[f];
    timeline.has_values = timeline.has_values && !file.values.empty() && file.units == timeline.units;
    timeline.has_bounds = timeline.has_bounds && !file.bounds.empty();
    for (Index step = 0; step < file.steps; ++step) {
      Sample sample{.file = f, .step = step, .instant = real(std::ssize(timeline.samples))};
      if (!file.values.empty()) sample.value = file.values[step];
      if (!file.bounds.empty()) sample.lower_bound = file.bounds[2 * step];
      if (!file.bounds.empty()) sample.upper_bound = file.bounds[2 * step + 1];
      timeline.samples.push_back(sample);
    }
  }
  return timeline;
}

void order_by_date(Timeline& timeline, std::span<const cf::TimeUnits> units) {
  std::vector<cf::Instant> starts(units.size(), HUGE_VAL);
  for (Sample& sample : timeline.samples) {
    const cf::TimeUnits& own = units[sample.file];
    sample.instant = own.decode(sample.value).value();
    starts[sample.file] = std::min(starts[sample.file], sample.instant);
    timeline.has_bounds =
        timeline.has_bounds && own.decode(sample.lower_bound) && own.decode(sample.upper_bound);
  }
  // Among equal times, the file that starts earlier comes first.
  std::ranges::stable_sort(timeline.samples, {}, [&](const Sample& sample) {
    return std::pair(std::round(sample.instant / same_time), starts[sample.file]);
  });
}

/// Between neighbours from the same file; 0 if there are none.
double median_step(std::span<const Sample> samples) {
  std::vector<double> steps;
  for (std::size_t i = 1; i < samples.size(); ++i) {
    if (samples[i].file == samples[i - 1].file) steps.push_back(samples[i].instant - samples[i - 1].instant);
  }
  std::ranges::sort(steps);
  return steps.empty() ? 0 : steps[(steps.size() - 1) / 2];
}

void settle_overlaps(Timeline& timeline, std::span<const FileTimes> files, Overlap overlap,
                     Journal& journal) {
  // Two files can give one step slightly different stamps, as when one of them stores float32.
  const double near_time = std::max(same_time, median_step(timeline.samples) / 20);
  std::vector<Sample> kept;
  std::optional<Sample> repeated_in_one_file;
  for (const Sample& sample : timeline.samples) {
    const bool repeats = !kept.empty() && sample.instant - kept.back().instant <
                                              (sample.file == kept.back().file ? same_time : near_time);
    if (!repeats || sample.file == kept.back().file) {
      if (repeats && !repeated_in_one_file) repeated_in_one_file = sample;
      kept.push_back(sample);
    } else if (overlap == Overlap::error) {
      throw input_error(
          "{} is in both {} and {}. Leave one file out, or choose with --overlap first or --overlap last.",
          timeline.describe(sample), files[kept.back().file].path, files[sample.file].path);
    } else if (overlap == Overlap::last) {
      kept.back() = sample;
    }
  }
  if (repeated_in_one_file) {
    journal.notice(fmt::format("{}: some times occur more than once, first {}. Each step counts as a sample.",
                               files[repeated_in_one_file->file].path,
                               timeline.describe(*repeated_in_one_file)));
  }
  if (const Index left_out = std::ssize(timeline.samples) - std::ssize(kept); left_out > 0) {
    journal.notice(fmt::format("Left out {} whose time is also in {} file.", counted(left_out, "step"),
                               overlap == Overlap::first ? "an earlier" : "a later"));
  }
  timeline.samples = std::move(kept);
}

/// Files that cover the same period with other time stamps would count it twice.
void note_interleaving(const Timeline& timeline, std::span<const FileTimes> files, Journal& journal) {
  std::vector<bool> has_begun(files.size());
  for (std::size_t i = 0; i < timeline.samples.size(); ++i) {
    const Sample& sample = timeline.samples[i];
    if (has_begun[sample.file] && timeline.samples[i - 1].file != sample.file) {
      journal.notice(fmt::format(
          "{} and {} cover the same period at different times, first near {}. All their steps count as "
          "samples.",
          files[sample.file].path, files[timeline.samples[i - 1].file].path, timeline.describe(sample)));
      return;
    }
    has_begun[sample.file] = true;
  }
}

void find_holes(Timeline& timeline, Journal& journal) {
  const std::vector<Sample>& samples = timeline.samples;
  std::vector<double> steps;
  for (std::size_t i = 1; i < samples.size(); ++i)
    steps.push_back(samples[i].instant - samples[i - 1].instant);
  if (steps.empty()) return;
  std::ranges::sort(steps);
  const double usual = timeline.usual_step = steps[(steps.size() - 1) / 2];
  // Months differ in length by a tenth.
  const auto regular =
      std::ranges::count_if(steps, [&](double step) { return std::abs(step - usual) < 0.15 * usual; });
  const auto holes = std::ranges::count_if(steps, [&](double step) { return step > 1.5 * usual; });
  if (holes == 0 || 2 * regular < std::ssize(steps)) return;
  const auto before =
      std::ranges::adjacent_find(samples, [&](auto& a, auto& b) { return !timeline.are_adjacent(a, b); });
  journal.notice(fmt::format("The series has {}{} between {} and {}. Is a file missing?",
                             counted(holes, "hole"), holes > 1 ? ", the first" : "",
                             timeline.describe(*before), timeline.describe(*(before + 1))));
}

/// Puts every sample's numbers in one set of units that other programs can read.
void unify_units(Timeline& timeline, std::span<const FileTimes> files, std::span<const cf::TimeUnits> units,
                 Journal& journal) {
  const Sample& first = timeline.samples.front();
  const cf::Calendar calendar = *timeline.calendar;
  const auto date_at = [&](cf::Instant instant) {
    return cf::date_of(calendar, static_cast<Index>(std::floor(instant / cf::seconds_per_day)));
  };
  // Readers refuse a year 0 in the two historical calendars, where it marks a climatology.
  const bool is_historical = calendar == cf::Calendar::standard || calendar == cf::Calendar::julian;
  const cf::Calendar written =
      is_historical && date_at(first.instant).year < 1 ? cf::Calendar::proleptic_gregorian : calendar;
  const auto in_written_calendar = [&](cf::Instant instant) {
    const cf::Date date = date_at(instant);
    return instant +
           real(cf::day_number(written, date) - cf::day_number(calendar, date)) * cf::seconds_per_day;
  };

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
    journal.info(fmt::format("Time in '{}' is written as '{}'.", files[first.file].units, timeline.units));
  }
  const auto target = cf::TimeUnits::parse(timeline.units, written);
  if (!target)
    throw input_error("{}: its dates are too far from the present. Correct the time units.",
                      files[first.file].path);
  for (Sample& sample : timeline.samples) {
    if (keeps_units && files[sample.file].units == timeline.units) continue;
    for (double* number : {&sample.value, &sample.lower_bound, &sample.upper_bound}) {
      *number = target->encode(in_written_calendar(units[sample.file].decode(*number).value_or(0)));
    }
  }
}

}  // namespace

FileTimes read_times(const storage::File& file, const Schema& schema, const Variable& field,
                     Index sample_axis) {
  FileTimes times{.steps = field.shape[sample_axis]};
  const Variable* coordinate = cf::time_coordinate(schema, field, sample_axis);
  if (coordinate == nullptr || coordinate->shape[0] != times.steps) return times;
  times.units = coordinate->attributes.text("units");
  times.calendar = coordinate->attributes.text("calendar");
  if (times.calendar.empty()) times.calendar = coordinate->attributes.text("calendar_type");
  times.values = read_values(file, *coordinate);
  if (const Variable* bounds = cf::bounds_of(schema, *coordinate);
      bounds != nullptr && bounds->shape[1] == 2) {
    times.bounds = read_values(file, *bounds);
  }
  return times;
}

std::string Timeline::describe(const Sample& sample) const {
  return calendar ? cf::format_instant(*calendar, sample.instant) : fmt::format("sample {}", sample.instant);
}

Timeline merge_times(std::span<const FileTimes> files, Overlap overlap, Journal& journal) {
  Timeline timeline = concatenate(files);
  const Decoding first = decoding_of(files[0]);
  std::vector<cf::TimeUnits> units;
  for (const FileTimes& file : files) {
    const Decoding own = decoding_of(file);
    if (own.units.has_value() != first.units.has_value()) {
      throw input_error(
          "{}: {}, so it cannot be put in order with {}. Correct its time coordinate, or leave it out.",
          own.units ? files[0].path : file.path, own.obstacle + first.obstacle,
          own.units ? file.path : files[0].path);
    }
    if (own.units && first.units && own.units->calendar() != first.units->calendar()) {
      throw input_error("{} uses the {} calendar, but {} uses {}. Analyse them apart, or convert one.",
                        file.path, cf::name_of(own.units->calendar()), files[0].path,
                        cf::name_of(first.units->calendar()));
    }
    if (own.units) units.push_back(*own.units);
  }

  if (!first.units) {
    timeline.has_bounds = timeline.has_bounds && timeline.has_values;
    if (files.size() > 1 || !files[0].values.empty()) {
      journal.notice(fmt::format("{}: {}. Samples keep their stored order{}.", files[0].path, first.obstacle,
                                 files.size() > 1 ? ", and files are ordered by name" : ""));
    }
    return timeline;
  }
  timeline.calendar = first.units->calendar();
  timeline.has_values = true;
  order_by_date(timeline, units);
  settle_overlaps(timeline, files, overlap, journal);
  note_interleaving(timeline, files, journal);
  find_holes(timeline, journal);
  unify_units(timeline, files, units, journal);
  return timeline;
}

}  // namespace eofkit::dataset
