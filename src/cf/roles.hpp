// What a coordinate measures.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/schema.hpp"

namespace eofkit::cf {

enum class Role : std::uint8_t { other, latitude, longitude, vertical, rotated_latitude, rotated_longitude };

struct RoleMatch {
  Role role = Role::other;
  std::string evidence;  ///< Such as "units degrees_north".
  bool guessed = false;  ///< From the name alone.
};

[[nodiscard]] RoleMatch role_of(const Variable& coordinate);
[[nodiscard]] std::string_view name_of(Role role);

[[nodiscard]] constexpr bool is_geographic(Role role) {
  return role == Role::latitude || role == Role::longitude;
}

[[nodiscard]] inline bool is_geographic(const Variable& coordinate) {
  return is_geographic(role_of(coordinate).role);
}

/// 'x' or 'y' for an axis of a map in units of length, and otherwise 0.
[[nodiscard]] char projected_axis(const Variable& coordinate);

/// For a latitude or longitude.
[[nodiscard]] bool is_in_radians(const Variable& coordinate);

/// Whether a variable is in units of length or pressure.
[[nodiscard]] bool measures_levels(const Variable& variable);
/// The size of a variable's units in metres, or 0 if they are no length.
[[nodiscard]] double metres_in(const Variable& variable);

/// How a vertical coordinate's values become the levels that users name.
struct LevelScale {
  double factor = 1;
  std::string units;  ///< "m", "hPa", "dbar", or the coordinate's own.

  void serialize(auto& archive) { archive(factor, units); }
};

/// Lengths become metres, air pressures hectopascals and sea pressures decibars, which are about metres.
/// Where all are negative, they turn positive.
[[nodiscard]] LevelScale level_scale(const Variable& coordinate, std::span<const double> centres);

}  // namespace eofkit::cf
