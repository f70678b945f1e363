// Which of a table's columns hold the times, the points and the values. docs/tables.md lists the usual names.
#pragma once

#include "io/arrow/table_file.hpp"
#include "spec/input.hpp"

namespace eofkit::dataset {

/// The variable that a wide table's columns make together.
inline constexpr const char* wide_variable = "value";

struct ColumnRoles {
  enum class Form : std::uint8_t { long_rows, wide, lists };

  Form form = Form::long_rows;
  std::vector<std::string> time;  ///< One column; or a date and a time of day; or a year, a month and so on.
  std::vector<std::string> axes;  ///< Members and levels, each an axis of its own.
  std::vector<std::string> stations;  ///< Together they name a station.
  std::string latitude;               ///< Empty for none, as with the next.
  std::string longitude;
  std::vector<std::string> values;  ///< As the variables are to be called. None for a wide table.
  std::vector<std::string> unused;

  /// The columns of a point's tuple, in the order above.
  [[nodiscard]] std::vector<std::string> point() const;
  /// Whether a column of a wide table is a station's.
  [[nodiscard]] bool holds_series(const io::Column& column) const;
  void serialize(auto& archive) { archive(form, time, axes, stations, latitude, longitude, values, unused); }
};

/// The columns from `stored` on are folders, and hold no values. Throws an input error that lists the columns
/// if one is lacking.
[[nodiscard]] ColumnRoles find_roles(std::span<const io::Column> columns, Index stored,
                                     const spec::Input& input);

/// By the exact name, or else in any letter case and without units.
[[nodiscard]] std::optional<Index> find_column(std::span<const io::Column> columns, std::string_view name);
/// The same, but it throws an input error that lists the columns.
[[nodiscard]] Index require_column(std::span<const io::Column> columns, std::string_view name);

/// Whether a heading is one of the time's, by the request or by custom.
[[nodiscard]] bool names_time(std::string_view heading, const spec::Input& input);
[[nodiscard]] bool names_year(std::string_view heading);

/// The first few, for a message.
[[nodiscard]] std::string some_names(std::vector<std::string> names);

}  // namespace eofkit::dataset
