#include "regrid/areas/polygon.hpp"

#include <bit>
#include <functional>

namespace eofkit::regrid {
namespace {

bool are_one_corner(Vector a, Vector b) { return dot(a - b, a - b) < 1e-28; }

/// Positive if they run anticlockwise. Differences keep the digits of a small triangle.
double orientation(Vector a, Vector b, Vector c) { return dot(a, cross(b - a, c - a)); }

/// The signed area of the triangles from `apex` to each edge, within ±2π. Half a triangle's area is the
/// argument of a complex number (Van Oosterom and Strackee, 1983), so their product needs one arctangent.
double fan_area(Vector apex, const auto& items, const auto& place_of) {
  double x = 1;
  double y = 0;
  Vector from = std::invoke(place_of, items.back());
  for (const auto& item : items) {
    const Vector to = std::invoke(place_of, item);
    const double cosine = (1 + dot(apex, from) + dot(from, to) + dot(to, apex)) / 4;
    const double sine = orientation(apex, from, to) / 4;
    y = std::exchange(x, x * cosine - y * sine) * sine + y * cosine;
    from = to;
  }
  return 2 * std::atan2(y, x);
}

/// Keeps what lies inside one side of the convex polygon in `workspace.points`. False if nothing does.
bool clip(const ConvexParts::Side& side, ConvexParts::Workspace& workspace) {
  auto& [points, clipped, heights] = workspace;
  heights.resize(points.size());
  bool is_any_inside = false;
  bool is_any_outside = false;
  for (std::size_t i = 0; i < points.size(); ++i) {
    heights[i] = dot(side.normal, points[i] - side.start);
    is_any_inside |= heights[i] > 0;
    is_any_outside |= heights[i] < 0;
  }
  if (!is_any_inside || !is_any_outside) return is_any_inside;
  clipped.clear();
  for (std::size_t i = 0, last = points.size() - 1; i < points.size(); last = i++) {
    if (heights[last] * heights[i] < 0) {
      const double share = heights[last] / (heights[last] - heights[i]);
      clipped.push_back(unit(points[last] + share * (points[i] - points[last])));
    }
    if (heights[i] >= 0) clipped.push_back(points[i]);
  }
  points.swap(clipped);
  return true;
}

}  // namespace

void Polygon::clear() {
  corners_.clear();
  area_ = 0;
}

void Polygon::add_corner(Place place) {
  if (!place.exists()) return;
  const Corner& corner = corner_at(place);
  if (corners_.empty() || !are_one_corner(corners_.back().direction, corner.direction))
    corners_.push_back(corner);
}

const Corner& Polygon::corner_at(Place place) {
  for (const auto& [known, corner] : recent_) {
    if (std::bit_cast<PlaceBits>(place) == known) return corner;
  }
  const Parallel parallel = Parallel::at(place.latitude);
  const double longitude = wrapped_longitude(place.longitude);
  auto& [known, corner] = recent_[computed_++ % recent_.size()];
  known = std::bit_cast<PlaceBits>(place);
  return corner = {parallel.direction(longitude), longitude, parallel.tangent()};
}

double Polygon::turn_at(std::size_t corner) const {
  const std::size_t last = corners_.size() - 1;
  return orientation(corners_[corner].direction, corners_[corner == last ? 0 : corner + 1].direction,
                     corners_[corner == 0 ? last : corner - 1].direction);
}

/// Four corners that are listed row by row make a bow tie, which turns left twice and then right twice.
void Polygon::untangle() {
  const std::array turns = {turn_at(0), turn_at(1), turn_at(2), turn_at(3)};
  if (!(turns[0] * turns[2] < 0 && turns[1] * turns[3] < 0)) return;
  std::swap(corners_[turns[0] * turns[1] > 0 ? 0 : 2], corners_[1]);
}

void Polygon::close(Place centre) {
  while (corners_.size() > 1 && are_one_corner(corners_.back().direction, corners_[0].direction))
    corners_.pop_back();
  if (corners_.size() < 3) return clear();
  if (corners_.size() == 4) untangle();
  Vector sum;
  for (const Corner& corner : corners_) sum = sum + corner.direction;
  const bool is_hemisphere = length(sum) < 1e-3;
  middle_ = is_hemisphere ? centre.direction() : unit(sum);
  area_ = fan_area(middle_, corners_, &Corner::direction);
  if (is_hemisphere && area_ * orientation(middle_, corners_[0].direction, corners_[1].direction) < 0)
    area_ -= std::copysign(4 * std::numbers::pi, area_);
  if (area_ < 0) std::ranges::reverse(corners_);
  area_ = std::abs(area_);
  // Corners in a line enclose only their own rounding.
  if (area_ <
      2e-15 * length(corners_[0].direction - middle_) + 2e-15 * length(corners_[1].direction - middle_))
    clear();
}

void ConvexParts::assign(const Polygon& polygon) {
  const std::span<const Corner> corners = polygon.corners();
  bool is_whole = true;
  for (std::size_t i = 0; i < corners.size() && corners.size() > 3; ++i)
    is_whole = is_whole && polygon.turn_at(i) >= 0 && dot(corners[i].direction, polygon.middle()) > 0.1;
  sides_.clear();
  signs_.clear();
  sides_in_each_ = is_whole ? corners.size() : 3;
  if (is_whole && !corners.empty()) signs_.push_back(1);
  for (std::size_t i = 0, last = corners.size() - 1; i < corners.size(); last = i++) {
    Vector from = corners[last].direction;
    Vector to = corners[i].direction;
    if (!is_whole) {
      const double turn = orientation(polygon.middle(), from, to);
      if (turn == 0 || are_one_corner(from, polygon.middle()) || are_one_corner(to, polygon.middle()))
        continue;
      if (turn < 0) std::swap(from, to);
      signs_.push_back(turn < 0 ? -1 : 1);
      add_side(to, polygon.middle());
      add_side(polygon.middle(), from);
    }
    add_side(from, to);
  }
}

double ConvexParts::area(std::size_t part) const {
  return fan_area(sides(part)[0].start, sides(part), &Side::start);
}

double ConvexParts::overlap(const ConvexParts& other, Workspace& workspace) const {
  double area = 0;
  for (std::size_t own = 0; own < size(); ++own) {
    for (std::size_t theirs = 0; theirs < other.size(); ++theirs) {
      workspace.points.clear();
      for (const Side& side : sides(own)) workspace.points.push_back(side.start);
      if (std::ranges::all_of(other.sides(theirs), [&](const Side& side) { return clip(side, workspace); }))
        area += signs_[own] * other.signs_[theirs] *
                fan_area(workspace.points[0], workspace.points, std::identity());
    }
  }
  return area;
}

}  // namespace eofkit::regrid
