// The samples of a field: the steps of all its files, in order of time.
#pragma once

#include "cf/ranges.hpp"
#include "cf/time/annual_cycle.hpp"
#include "core/journal.hpp"
#include "core/shared_vector.hpp"
#include "dataset/time/file_times.hpp"
#include "spec/input.hpp"

namespace eofkit::dataset {

struct Sample {
  Index file = 0;
  Index step = 0;    ///< In that file.
  Index column = 0;  ///< Among the steps that are read.
  Index member = 0;
  cf::Instant instant = 0;  ///< Without dates, the sample's position among its member's steps.
  cf::Instant middle = 0;   ///< Of its bounds, or else the instant. It decides the sample's month.
  double value = 0;         ///< In the timeline's units, as are the bounds.
  double lower_bound = 0;
  double upper_bound = 0;
};

struct Timeline {
  SharedVector<Sample> samples;          ///< Member by member.
  std::vector<Member> members;           ///< Ascending.
  std::optional<cf::Calendar> calendar;  ///< Empty if the samples have no dates.
  bool has_values = false;
  bool has_bounds = false;
  /// The earliest file's, unless common readers would stumble over them.
  std::string units;
  std::string calendar_name;
  double usual_step = 1;   ///< The median difference between instants.
  bool is_regular = true;  ///< Whether most differences are about that.
  std::string doubt;       ///< Why the months of the samples are not known for sure, if they are not.
  /// For each axis of an ensemble, the texts that its labels number, or none if the labels are its own.
  std::vector<std::vector<std::string>> member_names;

  [[nodiscard]] bool has_names(std::size_t axis) const {
    return axis < member_names.size() && !member_names[axis].empty();
  }
  /// A member's label along each axis, as text.
  [[nodiscard]] std::vector<std::string> labels_of(Index member) const;
  /// "1999-12-16", or "sample 7" without dates.
  [[nodiscard]] std::string describe(const Sample& sample) const;
  /// "1950-01-16 to 1999-12-16".
  [[nodiscard]] std::string describe_span() const;
  /// Moves the dates into the calendar that outputs have, where that differs, so that whatever is worked out
  /// from them holds for a reader of those.
  void adopt_written_calendar();
  /// What a trend runs against: years as `cf::years_at` counts, or without dates the time or the position.
  [[nodiscard]] double trend_time(const Sample& sample) const {
    return calendar ? cf::years_at(*calendar, sample.instant) : has_values ? sample.value : sample.instant;
  }
  /// Whether no step is missing between two samples.
  [[nodiscard]] bool are_adjacent(const Sample& earlier, const Sample& later) const {
    return later.member == earlier.member && later.instant - earlier.instant <= 1.5 * usual_step;
  }
  /// For each sample, whether it is adjacent to the one before.
  [[nodiscard]] std::vector<bool> adjacency() const;
  void serialize(auto& archive) {
    archive(samples, members, calendar, has_values, has_bounds, units, calendar_name, usual_step, is_regular,
            doubt, member_names);
  }
};

/// "1 month", "6 hours".
[[nodiscard]] std::string describe_duration(double seconds);

/// Which samples the user chose.
struct SampleChoice {
  Overlap overlap = Overlap::error;
  bool tolerates_overlap = false;  ///< `Overlap::error` gives a notice, and keeps the first.
  bool keeps_repeats = false;      ///< Within a file.
  spec::Dates period;
  std::vector<cf::Slice> steps;  ///< Counted in the whole series, once it is in order.
  std::vector<cf::Slice> members;
  std::vector<std::string> member_dimensions;
  std::string doubt;  ///< For the timeline.
};

/// Orders all steps by decoded time, or leaves them as given if time cannot be decoded, and keeps those
/// chosen.
[[nodiscard]] Timeline merge_times(std::span<const FileTimes> files, const SampleChoice& choice,
                                   Journal& journal);

}  // namespace eofkit::dataset
