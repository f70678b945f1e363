// One file's time coordinate.
#pragma once

#include <optional>
#include <span>

#include "cf/time_units.hpp"
#include "dataset/views/presented.hpp"

namespace eofkit::dataset {

/// The numbers are as they stand in the file.
struct FileTimes {
  std::string path;
  Index count = 0;              ///< Of times. Each has a step for every member.
  std::vector<double> members;  ///< Their labels.
  std::string units;
  std::string calendar;
  std::vector<double> values;     ///< Empty if there is no coordinate.
  std::vector<double> bounds;     ///< Two for each time, or none.
  bool has_stray_bounds = false;  ///< There were bounds, but not around the times.

  void serialize(auto& archive) {
    archive(path, count, members, units, calendar, values, bounds, has_stray_bounds);
  }
};

[[nodiscard]] FileTimes read_times(const Presented& file, const std::string& path);

/// A file's units if they give every step a date, or else the reason why not.
struct Decoding {
  std::optional<cf::TimeUnits> units;
  std::string obstacle;
};

[[nodiscard]] Decoding decoding_of(const FileTimes& file);

/// Dates the steps of files that have no dates, in the order given, by the text of --time-axis.
void impose_time_axis(std::span<FileTimes> files, std::string_view text);

}  // namespace eofkit::dataset
