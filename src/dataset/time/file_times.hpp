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

  void serialize(auto& archive) {
    archive(path, count, members, units, calendar, values, bounds, bounds_units, lost_bounds, is_climatology,
            is_mean, is_float32);
  }
};

[[nodiscard]] FileTimes read_times(const FieldView& file, const std::string& path);

/// A file's units if they give every step a date, or else the reason why not.
struct Decoding {
  std::optional<cf::TimeUnits> units;
  std::string obstacle;
};

[[nodiscard]] Decoding decoding_of(const FileTimes& file);

/// Dates the steps of files that have no dates, or repeat them, in the order given.
void impose_time_axis(std::span<FileTimes> files, spec::Given<cf::TimeAxis> axis);

}  // namespace eofkit::dataset
