// The ranges by which users choose data. Each parser throws an input error that blames `option`, a long name.
#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <string_view>

#include "cf/time/calendar.hpp"

namespace eofkit::cf {

/// Closed.
struct Interval {
  double low = -HUGE_VAL;
  double high = HUGE_VAL;

  [[nodiscard]] bool contains(double value) const { return low <= value && value <= high; }
  /// By a millionth of each end, so that those match levels that were rounded to float32.
  [[nodiscard]] Interval widened() const {
    return {low * (1 - std::copysign(1e-6, low)), high * (1 + std::copysign(1e-6, high))};
  }
};

/// "A:B" in either order, with either end open, or a single value. Latitudes are widened a little,
/// so that an end matches a coordinate that was rounded to float32.
[[nodiscard]] Interval parse_latitudes(std::string_view text, std::string_view option);
[[nodiscard]] Interval parse_levels(std::string_view text, std::string_view option);

/// The longitudes from `west` eastward, in any convention. It is widened like latitudes.
struct Sector {
  double west = 0;
  double width = 360;

  /// Degrees east of the western edge, from 0 up to 360.
  [[nodiscard]] double offset_of(double longitude) const;
  [[nodiscard]] bool contains(double longitude) const { return offset_of(longitude) <= width; }
};

/// The turn in which longitudes are compared. No grid is likely to have a cell on its seam.
inline constexpr Sector seamless_turn = {-0.01234};

[[nodiscard]] Sector parse_longitudes(std::string_view text, std::string_view option);

/// From the start of its first year, month, day, hour, minute or second to the end of its last.
struct Period {
  Instant begin = -HUGE_VAL;
  Instant end = HUGE_VAL;

  [[nodiscard]] bool contains(Instant instant) const {
    return begin <= std::round(instant) && std::round(instant) < end;
  }
};

/// A period as it is written, before the calendar is known.
struct DateRange {
  /// A year or a month, or else some seconds of a day.
  struct End {
    Date date;
    int months = 0;
    Period seconds = {0, seconds_per_day};
  };
  std::optional<End> first;
  std::optional<End> last;

  /// Throws an input error that starts with `subject` if the calendar lacks a date.
  [[nodiscard]] Period in(Calendar calendar, std::string_view subject) const;
};

[[nodiscard]] DateRange parse_dates(std::string_view text, std::string_view option);

/// "DIM=A:B:STEP", as in Python but with a positive step, or "DIM=A" for one index.
struct Slice {
  std::string dimension;
  Index begin = 0;
  std::optional<Index> end;
  Index step = 1;

  [[nodiscard]] bool contains(Index index, Index length) const;
};

[[nodiscard]] Slice parse_slice(std::string_view text, std::string_view option);

/// "START,STEP[,CALENDAR]": sample i is at i × step in these units.
struct TimeAxis {
  std::string units;
  double step = 1;
  std::string calendar;  ///< Empty leaves it to the files.
};

[[nodiscard]] TimeAxis parse_time_axis(std::string_view text, std::string_view option);

/// "FILE:VAR".
struct VariableInFile {
  std::string path;
  std::string variable;
};

[[nodiscard]] VariableInFile parse_variable_in_file(std::string_view text, std::string_view option);

}  // namespace eofkit::cf
