// Any number of GRIB files as one that follows CF.
#pragma once

#include "io/formats/grib/array.hpp"

namespace eofkit::io::grib {

/// A variable that cannot be read is listed all the same, with the reason in this attribute, as a `phrase`.
inline constexpr const char* problem_attribute = "GRIB_problem";

/// Each variable is (time, [number], [level], grid). Variables share the axes that are equal. The chosen ones
/// get the plain names, and axes that differ from theirs a suffix, as in "level_2".
class Collection final : public File {
 public:
  /// It opens no file.
  Collection(Inventory inventory, const Choices& choices, OpenBytes open = open_bytes);

  [[nodiscard]] Schema schema() const override { return schema_; }
  [[nodiscard]] std::unique_ptr<Array> open(const std::string& variable) const override;
  /// What is to be said of the variables that were chosen, or with none chosen of the first few.
  [[nodiscard]] const std::vector<std::string>& notices() const { return notices_; }

 private:
  struct Entry {
    std::shared_ptr<const Series> series;
    Index grid_rank = 0;
  };
  /// The values and the bounds of an axis, with what else must agree for it to be shared.
  using AxisKey = std::tuple<std::string, std::vector<double>, std::vector<double>>;

  void add_series(Series series);
  /// Each gives the dimension's name.
  std::string add_axis(Variable like, std::vector<double> values, std::vector<double> bounds = {});
  std::string add_times(const Series& series);
  std::string add_levels(const Series& series, const std::string& type);
  [[nodiscard]] Variable add_grid(const Grid& grid);
  void add(Coordinate coordinate);

  std::shared_ptr<const Inventory> inventory_;
  OpenBytes open_;
  Schema schema_;
  std::map<std::string, Entry> entries_;
  std::map<std::string, std::function<double(Index)>> coordinates_;
  std::map<AxisKey, std::string> axes_;
  std::vector<std::pair<const Grid*, Variable>> maps_;
  std::vector<std::string> notices_;
};

}  // namespace eofkit::io::grib
