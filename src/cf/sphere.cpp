#include "cf/sphere.hpp"

#include <algorithm>
#include <cmath>

#include "cf/vector_algebra.hpp"

namespace eofkit::cf {
namespace {

Vector mean_place(const std::vector<Vector>& corners) {
  Vector sum;
  for (const Vector corner : corners) sum = corner.is_missing() ? sum : sum + corner;
  return 1 / length(sum) * sum;
}

/// Van Oosterom and Strackee (1983). Differences keep the digits of a small triangle.
double triangle_area(Vector a, Vector b, Vector c) {
  return 2 * std::atan2(std::abs(dot(a, cross(b - a, c - a))), 1 + dot(a, b) + dot(b, c) + dot(c, a));
}

/// The step along the sphere from one place to another.
Vector step_to(Vector from, Vector to) {
  const Vector tangent = to - dot(from, to) * from;
  const double sine = length(tangent);
  return sine == 0 ? tangent : std::atan2(sine, dot(from, to)) / sine * tangent;
}

}  // namespace

Vector Vector::at(double latitude, double longitude) {
  const double ring = is_latitude(latitude) ? std::cos(latitude * radians_per_degree) : NAN;
  return {ring * std::cos(longitude * radians_per_degree), ring * std::sin(longitude * radians_per_degree),
          std::sin(latitude * radians_per_degree)};
}

bool Vector::is_missing() const { return std::isnan(x); }

double polygon_area(std::vector<Vector>& corners) {
  std::erase_if(corners, [](Vector corner) { return corner.is_missing(); });
  const Vector middle = mean_place(corners);
  if (corners.size() < 3 || middle.is_missing()) return NAN;
  const Vector first = step_to(middle, corners[0]);
  const Vector across = cross(middle, first);
  std::ranges::sort(corners, {}, [&](Vector corner) {
    return std::atan2(dot(corner - middle, across), dot(corner - middle, first));
  });
  double area = 0;
  for (std::size_t i = 0; i < corners.size(); ++i)
    area += triangle_area(middle, corners[i], corners[(i + 1) % corners.size()]);
  return area;
}

bool surrounds(const std::vector<Vector>& corners, Vector centre) {
  const Vector middle = mean_place(corners);
  return std::ranges::any_of(
      corners, [&](Vector corner) { return 1.01 * length(corner - middle) > length(centre - middle); });
}

double chord(Vector a, Vector b) { return length(a - b); }

Vector step_across(Vector centre, const std::array<Vector, 2>& neighbours) {
  const Vector back = -1 * step_to(centre, neighbours[0]);
  const Vector forth = step_to(centre, neighbours[1]);
  const auto is_hole = [](Vector step, Vector other) {
    return step.is_missing() || (length(other) > 0 && length(step) >= hole_ratio * length(other));
  };
  // In a fold both neighbours lie on one side, and their steps would cancel.
  return is_hole(back, forth)                           ? forth
         : is_hole(forth, back) || dot(back, forth) < 0 ? back
                                                        : 0.5 * (back + forth);
}

double area_between(Vector first, Vector second) {
  return first.is_missing()    ? dot(second, second)
         : second.is_missing() ? dot(first, first)
                               : length(cross(first, second));
}

}  // namespace eofkit::cf
