// Cells on the unit sphere.
#pragma once

#include <array>
#include <cmath>
#include <numbers>
#include <vector>

namespace eofkit::cf {

inline constexpr double radians_per_degree = std::numbers::pi / 180;

/// A step this many times as long as its neighbours passes over cells that are not there.
inline constexpr double hole_ratio = 1.8;

/// Whether a number can be a latitude in degrees, allowing for rounding.
[[nodiscard]] inline bool is_latitude(double degrees) { return std::abs(degrees) <= 90.001; }

/// The shorter way round, whatever the convention for longitudes.
[[nodiscard]] inline double degrees_apart(double a, double b) {
  return std::abs(std::remainder(a - b, 360.0));
}

/// How far two coordinates of one point may differ: 1e-4, or the rounding of a large one to float32.
[[nodiscard]] inline double tolerance_at(double value) { return 1.001e-4 + 1.2e-7 * std::abs(value); }

/// A place on the sphere as a unit vector, or a step along the sphere. Made from a missing coordinate it is
/// NaN.
struct Vector {
  double x = 0;
  double y = 0;
  double z = 0;

  [[nodiscard]] static Vector at(double latitude, double longitude);
  [[nodiscard]] bool is_missing() const;
};

/// The area within great circles between the corners of a convex cell. They may come in any order, repeat or
/// be missing; with fewer than three the area is NaN. `corners` is used as scratch space.
[[nodiscard]] double polygon_area(std::vector<Vector>& corners);

/// Whether `centre` lies within the smallest cap about the mean of the corners that holds them all.
[[nodiscard]] bool surrounds(const std::vector<Vector>& corners, Vector centre);

/// The straight line between two places.
[[nodiscard]] double chord(Vector a, Vector b);

/// The step across a cell whose edges lie midway to its neighbours before and after it. One that is missing,
/// or beyond a hole, is the mirror image of the other. NaN if both are missing.
[[nodiscard]] Vector step_across(Vector centre, const std::array<Vector, 2>& neighbours);

/// That of the parallelogram of two such steps. If one is missing, the cell is a square.
[[nodiscard]] double area_between(Vector first, Vector second);

}  // namespace eofkit::cf
