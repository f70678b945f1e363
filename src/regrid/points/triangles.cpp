// The Delaunay triangle that holds a place is the face of the centres' convex hull that its ray meets. That
// is a small linear programme, so the simplex method finds it with a few searches for a nearest centre, and
// no triangulation is ever built.

#include "regrid/points/centres.hpp"

namespace eofkit::regrid {
namespace {

struct Triangle {
  std::array<const Location*, 3> corners{};
  std::array<double, 3> shares{};  ///< The barycentric coordinates of the place.
  double margin = -HUGE_VAL;       ///< The least of them.

  Triangle() = default;
  Triangle(const TangentPlane& plane, std::array<const Location*, 3> around) : corners(around) {
    const auto seen = [&](int i) { return plane.projection(corners[i % 3]->direction); };
    double area = 0;
    for (int i = 0; i < 3; ++i) area += shares[i] = cross(seen(i + 1), seen(i + 2)).z;
    double height = 0;
    for (int i = 0; i < 3; ++i) height += (shares[i] /= area) * dot(corners[i]->direction, plane.origin);
    // Neither a line, nor a triangle that reaches round the far side of the sphere.
    if (std::abs(area) > 1e-9 * std::pow(longest_edge(), 2) && height > 0.01)
      margin = std::ranges::min(shares);
  }

  [[nodiscard]] Vector edge(int i) const { return corners[(i + 1) % 3]->direction - corners[i]->direction; }
  [[nodiscard]] double longest_edge() const {
    return std::max({length(edge(0)), length(edge(1)), length(edge(2))});
  }
  [[nodiscard]] bool holds_place() const {
    return std::isfinite(margin) && margin >= -share_tolerance(longest_edge());
  }
  [[nodiscard]] Vector circumcentre() const {
    const Vector normal = unit(cross(edge(0), edge(1)));
    return std::copysign(1.0, dot(normal, corners[0]->direction)) * normal;
  }
};

void keep_better(Triangle& best, const Triangle& other) {
  if (other.margin > best.margin) best = other;
}

/// If any three of the candidates surround the place, then so do three that include the first and the one
/// most nearly opposite it.
Triangle best_triangle(const TangentPlane& plane, std::span<const Location* const> candidates) {
  const Vector first = plane.projection(candidates[0]->direction);
  const Location* opposite = std::ranges::min(candidates, {}, [&](const Location* other) {
    const Vector seen = plane.projection(other->direction);
    return dot(other->direction, plane.origin) < -0.1 ? HUGE_VAL : dot(first, seen) / (length(seen) + 1e-300);
  });
  Triangle best;
  for (const Location* third : candidates)
    keep_better(best, Triangle(plane, {candidates[0], opposite, third}));
  return best;
}

/// From the nearest centres, or else from those near ever wider circles.
Triangle any_triangle(const Centres& centres, const TangentPlane& plane) {
  std::vector<const Location*> candidates = centres.nearest(plane.origin, 8);
  Triangle triangle = best_triangle(plane, candidates);
  double radius = std::max(place_tolerance, length(candidates.back()->direction - plane.origin));
  for (; !triangle.holds_place() && radius < 4; radius *= 3) {
    for (int sixth = 0; sixth < 6; ++sixth)
      candidates.push_back(&centres.nearest(plane.place_at(2 * radius, sixth * 60 * radians_per_degree)));
    triangle = best_triangle(plane, candidates);
  }
  return triangle;
}

/// Swaps in the centre that lies deepest in the circumcircle, until that is empty.
Triangle delaunay_triangle(const Centres& centres, const TangentPlane& plane, Triangle triangle) {
  constexpr int most_swaps = 100;  // Rounding could make centres on one circle take turns for ever.
  for (int swap = 0; swap < most_swaps; ++swap) {
    const Vector middle = triangle.circumcentre();
    const Location& deepest = centres.nearest(middle);
    if (length(deepest.direction - middle) > (1 - 1e-9) * length(triangle.corners[0]->direction - middle))
      break;
    Triangle next;
    for (int i = 0; i < 3; ++i)
      keep_better(next, Triangle(plane, {&deepest, triangle.corners[i], triangle.corners[(i + 1) % 3]}));
    if (!next.holds_place()) break;
    triangle = next;
  }
  return triangle;
}

}  // namespace

bool add_triangle(const Centres& centres, Vector place, Overlaps::Workspace& workspace, Row& row) {
  const TangentPlane plane(place);
  Triangle triangle = any_triangle(centres, plane);
  if (!triangle.holds_place()) return false;
  triangle = delaunay_triangle(centres, plane, triangle);
  // The circumcentre of a triangle over a hole lies in the hole.
  const std::array corners = {*triangle.corners[0], *triangle.corners[1], *triangle.corners[2]};
  if (!centres.are_neighbours(corners) &&
      !(centres.cells().have_corners() && centres.cover(triangle.circumcentre(), workspace)))
    return false;
  double sum = 0;
  for (double& share : triangle.shares)
    sum += share = share > share_tolerance(triangle.longest_edge()) ? share : 0;
  for (int i = 0; i < 3; ++i) row.push_back({corners[i].place, triangle.shares[i] / sum});
  return true;
}

}  // namespace eofkit::regrid
