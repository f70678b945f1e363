// Which variable is the field, and what its dimensions are.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "cf/roles.hpp"

namespace eofkit::cf {

/// The variable that makes a dimension an axis of latitude, longitude or height: its coordinate variable, or
/// the only such auxiliary coordinate along it. Several on one dimension place scattered points, and give
/// null. A depth, height or pressure comes before a coordinate that only numbers the levels.
[[nodiscard]] const Variable* axis_coordinate(const Schema& schema, const Variable& field,
                                              std::string_view dimension);

/// Arrays of numbers that do not describe another variable: those with time, or if there are none the rest.
[[nodiscard]] std::vector<const Variable*> candidate_fields(const Schema& schema);

/// The variable with this path, or else the only one with this name in any group. Null if there is none.
[[nodiscard]] const Variable* named_variable(const Schema& schema, std::string_view name);

/// The variable called `name`, or with an empty name the only candidate. Errors list the candidates.
[[nodiscard]] const Variable& choose_field(const Schema& schema, std::string_view name);

struct SampleAxis {
  Index position = 0;
  std::string evidence;  ///< Such as "its name".
  bool assumed = false;  ///< Nothing marks it as time: the variable is taken for a bare matrix.

  void serialize(auto& archive) { archive(position, evidence, assumed); }
};

[[nodiscard]] bool has_time_units(const Variable& variable);

/// Whether anything marks one of a variable's dimensions as time.
[[nodiscard]] bool is_time(const Schema& schema, const Variable& variable, Index axis);
[[nodiscard]] bool has_time(const Schema& schema, const Variable& variable);

/// The dimension that `choice` names or numbers. The error blames `option`.
[[nodiscard]] Index chosen_axis(const Variable& field, std::string_view choice, std::string_view option);

/// The variable that ties the observations along a dimension to their stations, in a ragged array: a count
/// for each station, or a station for each observation.
[[nodiscard]] const Variable* ragged_link(const Schema& schema, std::string_view dimension);

/// The dimension named or numbered by `choice`, or with an empty choice the one that is time.
[[nodiscard]] SampleAxis choose_sample_axis(const Schema& schema, const Variable& field,
                                            std::string_view choice);

/// Whether the times are those at which forecasts start.
[[nodiscard]] bool is_reference_time(const Variable& coordinate);

/// The variable that holds the times along one of the field's dimensions, if any. A forecast's valid time
/// comes before its start.
[[nodiscard]] const Variable* time_coordinate(const Schema& schema, const Variable& field, Index axis);

/// The coordinate's cell boundaries, if it names a variable of the right shape.
[[nodiscard]] const Variable* bounds_of(const Schema& schema, const Variable& coordinate);

/// The variables that an attribute of `from` names, such as `coordinates`. Absent ones are left out.
[[nodiscard]] std::vector<const Variable*> referenced(const Schema& schema, const Variable& from,
                                                      std::string_view attribute);

/// The field's `coordinates`, and then the variables with these usual names, or null for each that is absent.
[[nodiscard]] std::vector<const Variable*> coordinates_of(const Schema& schema, const Variable& field,
                                                          std::initializer_list<const char*> usual = {});

/// The names in an attribute such as "ps: PS p0: P0", by their keys in lower case.
[[nodiscard]] std::map<std::string, std::string> keyed_names(const Variable& variable,
                                                             std::string_view attribute);

/// The name that `cell_measures` gives for "area" or "volume"; empty if it gives none.
[[nodiscard]] std::string measure_name(const Variable& field, std::string_view measure);

/// The texts that identify the entries along a dimension: CF's ids of stations, or else the dimension's own
/// variable, as xarray writes it. Null if there are none.
[[nodiscard]] const Variable* names_along(const Schema& schema, std::string_view dimension);

/// Whether the points are stations and not cells that tile a region.
[[nodiscard]] bool holds_stations(const Schema& schema, const Variable& field);

}  // namespace eofkit::cf
