// Which variable is the field, and what its dimensions are.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/schema.hpp"

namespace eofkit::cf {

enum class Role : std::uint8_t { other, latitude, longitude, vertical };

struct RoleMatch {
  Role role = Role::other;
  bool guessed = false;  ///< From the name alone.
};

[[nodiscard]] RoleMatch role_of(const Variable& coordinate);

/// The variable that makes a dimension an axis of latitude, longitude or height: its coordinate variable, or
/// the only such auxiliary coordinate along it. Several on one dimension place scattered points, and give
/// null.
[[nodiscard]] const Variable* axis_coordinate(const Schema& schema, const Variable& field,
                                              std::string_view dimension);

/// The variable called `name`, or with an empty name the only candidate. Errors list the candidates.
[[nodiscard]] const Variable& choose_field(const Schema& schema, std::string_view name);

struct SampleAxis {
  Index position = 0;
  bool assumed = false;  ///< Nothing marks it as time: the variable is taken for a bare matrix.
};

/// The dimension named or numbered by `choice`, or with an empty choice the one that is time.
[[nodiscard]] SampleAxis choose_sample_axis(const Schema& schema, const Variable& field,
                                            std::string_view choice);

/// The variable that holds the times along one of the field's dimensions, if any.
[[nodiscard]] const Variable* time_coordinate(const Schema& schema, const Variable& field, Index axis);

/// The coordinate's cell boundaries, if it names a variable of the right shape.
[[nodiscard]] const Variable* bounds_of(const Schema& schema, const Variable& coordinate);

/// The variables that an attribute of `from` names, such as `coordinates`. Absent ones are left out.
[[nodiscard]] std::vector<const Variable*> referenced(const Schema& schema, const Variable& from,
                                                      std::string_view attribute);

/// The name that `cell_measures` gives for "area" or "volume"; empty if it gives none.
[[nodiscard]] std::string measure_name(const Variable& field, std::string_view measure);

/// Whether the points are stations and not cells that tile a region.
[[nodiscard]] bool holds_stations(const Schema& schema);

}  // namespace eofkit::cf
