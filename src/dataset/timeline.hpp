// The samples of a field: the steps of all its files, in order of time.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cf/calendar.hpp"
#include "core/journal.hpp"
#include "eofkit/eof.hpp"
#include "storage/file.hpp"

namespace eofkit::dataset {

/// One file's time coordinate, as it stands in the file.
struct FileTimes {
  std::string path;
  Index steps = 0;
  std::string units;
  std::string calendar;
  std::vector<double> values;  ///< Empty if there is no coordinate.
  std::vector<double> bounds;  ///< Two for each step, or none.

  void serialize(auto& archive) { archive(path, steps, units, calendar, values, bounds); }
};

[[nodiscard]] FileTimes read_times(const storage::File& file, const Schema& schema, const Variable& field,
                                   Index sample_axis);

struct Sample {
  Index file = 0;
  Index step = 0;           ///< In that file.
  cf::Instant instant = 0;  ///< Without dates, the sample's position among all steps.
  double value = 0;         ///< In the timeline's units, as are the bounds.
  double lower_bound = 0;
  double upper_bound = 0;
};

struct Timeline {
  std::vector<Sample> samples;
  std::optional<cf::Calendar> calendar;  ///< Empty if the samples have no dates.
  bool has_values = false;
  bool has_bounds = false;
  /// The earliest file's, unless common readers would stumble over them.
  std::string units;
  std::string calendar_name;
  double usual_step = 1;  ///< The median difference between instants.

  /// "1999-12-16", or "sample 7" without dates.
  [[nodiscard]] std::string describe(const Sample& sample) const;
  /// Whether no step is missing between two samples.
  [[nodiscard]] bool are_adjacent(const Sample& earlier, const Sample& later) const {
    return later.instant - earlier.instant <= 1.5 * usual_step;
  }
  void serialize(auto& archive) {
    archive(samples, calendar, has_values, has_bounds, units, calendar_name, usual_step);
  }
};

/// Orders all steps by decoded time, or leaves them as given if time cannot be decoded.
[[nodiscard]] Timeline merge_times(std::span<const FileTimes> files, Overlap overlap, Journal& journal);

}  // namespace eofkit::dataset
