// One file's time coordinate.
#pragma once

#include <optional>
#include <span>

#include "cf/time/time_units.hpp"
#include "dataset/views/field_view.hpp"

namespace eofkit::dataset {

/// The numbers are as they stand in the file, until `repair_times`.
struct FileTimes {
  std::string path;
  Index count = 0;  ///< Of times. Each has a step for every member.
  std::vector<Member> members;
  std::string units;
  std::string calendar;
  std::vector<double> values;  ///< Empty if there is no coordinate.
  std::vector<double> bounds;  ///< Two for each time, or none.
  std::string bounds_units;    ///< Empty if they state none.
  std::string lost_bounds;     ///< The name of those that the coordinate refers to, if the file lacks them.
  bool is_climatology = false;
  bool is_mean = false;  ///< By the field's cell methods.
  bool is_float32 = false;
  std::vector<std::string> names;  ///< As in `Ensemble`, until `number_members`.

  /// Empty unless there are values, and their units and calendar are understood.
  [[nodiscard]] std::optional<cf::TimeUnits> time_units() const;
  /// Why not every step has a date; empty if each has.
  [[nodiscard]] std::string why_undated() const;
  void serialize(auto& archive) {
    archive(path, count, members, units, calendar, values, bounds, bounds_units, lost_bounds, is_climatology,
            is_mean, is_float32, names);
  }
};

[[nodiscard]] FileTimes read_times(const FieldView& file, const std::string& path);

/// Dates the steps of files that have no dates, or repeat them, in the order given.
void impose_time_axis(std::span<FileTimes> files, spec::Given<cf::TimeAxis> axis);

}  // namespace eofkit::dataset
