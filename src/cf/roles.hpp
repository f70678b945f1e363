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

/// For a latitude or longitude.
[[nodiscard]] bool is_in_radians(const Variable& coordinate);

/// How a vertical coordinate's values become the levels that users name.
struct LevelScale {
  double factor = 1;
  std::string units;  ///< "m", "hPa", or the coordinate's own.

  void serialize(auto& archive) { archive(factor, units); }
};

/// Lengths become metres and pressures hectopascals. Lengths that are all negative are depths, and turn
/// positive.
[[nodiscard]] LevelScale level_scale(const Variable& coordinate, std::span<const double> centres);

}  // namespace eofkit::cf
