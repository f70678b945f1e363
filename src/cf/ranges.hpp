// The texts with which users choose data. Each parser throws an input error that names its option.
#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <string_view>

#include "cf/time/calendar.hpp"

namespace eofkit::cf {

/// Closed, and widened a little so that an end matches a coordinate that was rounded to float32.
struct Interval {
  double low = -HUGE_VAL;
  double high = HUGE_VAL;

  [[nodiscard]] bool contains(double value) const { return low <= value && value <= high; }
};

/// "A:B" in either order, with either end open, or a single value.
[[nodiscard]] Interval parse_latitudes(std::string_view text, std::string_view option = phrase("<lat>"));
/// It is widened by this fraction of each end.
[[nodiscard]] Interval parse_levels(std::string_view text, double slack = 1e-6);

/// The longitudes from `west` eastward, in any convention. It is widened like an Interval.
struct Sector {
  double west = 0;
  double width = 360;

  /// Degrees east of the western edge, from 0 up to 360.
  [[nodiscard]] double offset_of(double longitude) const;
  [[nodiscard]] bool contains(double longitude) const { return offset_of(longitude) <= width; }
};

[[nodiscard]] Sector parse_longitudes(std::string_view text);

/// From the start of its first year, month, day, hour, minute or second to the end of its last.
struct Period {
  Instant begin = -HUGE_VAL;
  Instant end = HUGE_VAL;

  [[nodiscard]] bool contains(Instant instant) const {
    return begin <= std::round(instant) && std::round(instant) < end;
  }
};

[[nodiscard]] Period parse_period(std::string_view text, Calendar calendar,
                                  std::string_view option = phrase("<time>"));

/// "DIM=A:B:STEP", as in Python but with a positive step, or "DIM=A" for one index.
struct Slice {
  std::string dimension;
  Index begin = 0;
  std::optional<Index> end;
  Index step = 1;

  [[nodiscard]] bool contains(Index index, Index length) const;
};

[[nodiscard]] Slice parse_slice(std::string_view text);

/// "START,STEP[,CALENDAR]": sample i is at i × step in these units.
struct TimeAxis {
  std::string units;
  double step = 1;
  std::string calendar;
};

/// `calendar` applies unless the text gives one.
[[nodiscard]] TimeAxis parse_time_axis(std::string_view text, const std::string& calendar);

/// "FILE:VAR".
struct VariableInFile {
  std::string path;
  std::string variable;
};

[[nodiscard]] VariableInFile parse_variable_in_file(std::string_view text, std::string_view option);

}  // namespace eofkit::cf
