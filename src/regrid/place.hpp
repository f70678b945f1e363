// Places and angles, to full precision at the poles and the seam.
#pragma once

#include <algorithm>

#include "cf/vector_algebra.hpp"

namespace eofkit::regrid {

using cf::radians_per_degree;
using cf::Vector;

/// In radians: how far two copies of a place may differ, as `cf::tolerance_at` allows at 360°.
inline constexpr double place_tolerance = 2.5e-6;

/// The same longitude in [−180, 180), without rounding.
[[nodiscard]] inline double wrapped_longitude(double degrees) {
  if (-180 <= degrees && degrees < 180) return degrees;
  const double near = degrees - 360 * std::floor(degrees / 360 + 0.5);
  return near < -180 ? near + 360 : near;
}

struct Parallel {
  double sine;
  double cosine;  ///< Exactly 0 at a pole.

  [[nodiscard]] static Parallel at(double latitude) {
    if (std::abs(latitude) <= 45)
      return {std::sin(latitude * radians_per_degree), std::cos(latitude * radians_per_degree)};
    const double from_pole = std::max(0.0, 90 - std::abs(latitude)) * radians_per_degree;
    return {std::copysign(std::cos(from_pole), latitude), std::sin(from_pole)};
  }
  [[nodiscard]] double tangent() const { return sine / cosine; }
  [[nodiscard]] Vector direction(double longitude) const {
    const double angle = longitude * radians_per_degree;
    return {cosine * std::cos(angle), cosine * std::sin(angle), sine};
  }
};

struct Place {
  double latitude;
  double longitude;

  [[nodiscard]] static Place of(Vector direction) {
    return {std::atan2(direction.z, std::hypot(direction.x, direction.y)) / radians_per_degree,
            std::atan2(direction.y, direction.x) / radians_per_degree};
  }
  /// NaN and fill values are none.
  [[nodiscard]] bool exists() const { return cf::is_latitude(latitude) && std::abs(longitude) < 1e5; }
  [[nodiscard]] Vector direction() const {
    return Parallel::at(latitude).direction(wrapped_longitude(longitude));
  }
};

/// The plane that touches the sphere at `origin`.
struct TangentPlane {
  Vector origin;
  Vector first;
  Vector second;

  explicit TangentPlane(Vector place)
      : origin(place),
        first(unit(cross(std::abs(place.z) < 0.9 ? Vector{0, 0, 1} : Vector{1, 0, 0}, place))),
        second(cross(place, first)) {}

  /// As seen from straight above, with z = 0. A weighted sum of places lies in the origin's direction if
  /// that of their projections is zero.
  [[nodiscard]] Vector projection(Vector place) const {
    return {dot(place - origin, first), dot(place - origin, second), 0};
  }
  /// The place under the point of the plane at this distance and angle from the origin.
  [[nodiscard]] Vector place_at(double distance, double angle) const {
    return unit(origin + distance * (std::cos(angle) * first + std::sin(angle) * second));
  }
};

}  // namespace eofkit::regrid
