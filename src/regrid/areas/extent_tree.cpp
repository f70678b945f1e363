#include "regrid/areas/extent_tree.hpp"

#include <bit>

namespace eofkit::regrid {
namespace {

Extent extent_around(Vector place, double margin, Index cell) {
  const double reach = margin + 1.2e-7;  // For the rounding to float.
  const auto shifted = [&](double by) {
    return std::array{static_cast<float>(place.x + by), static_cast<float>(place.y + by),
                      static_cast<float>(place.z + by)};
  };
  return {shifted(-reach), shifted(reach), static_cast<std::int32_t>(cell)};
}

void widen(Extent& extent, const Extent& other) {
  for (int d = 0; d < 3; ++d) {
    extent.low[d] = std::min(extent.low[d], other.low[d]);
    extent.high[d] = std::max(extent.high[d], other.high[d]);
  }
}

bool extents_meet(const Extent& a, const Extent& b) {
  int apart = 0;
  for (int d = 0; d < 3; ++d)
    apart += static_cast<int>(a.low[d] > b.high[d]) + static_cast<int>(b.low[d] > a.high[d]);
  return apart == 0;
}

/// Holds all within `margin` of an arc.
void add_chain(Vector from, Vector to, double step, double margin, Index cell, std::vector<Extent>& extents) {
  const double chord = length(to - from);
  if (chord > step && chord < 2) {
    add_chain(from, unit(from + to), step, margin, cell, extents);
    return add_chain(unit(from + to), to, step, margin, cell, extents);
  }
  const double reach = margin + chord * chord / 4;
  widen(extents.emplace_back(extent_around(from, reach, cell)), extent_around(to, reach, cell));
}

}  // namespace

void add_extents(const ConvexParts& polygon, Index cell, double step, std::vector<Extent>& extents) {
  for (std::size_t part = 0; part < polygon.size(); ++part) {
    const std::span<const ConvexParts::Side> sides = polygon.sides(part);
    double perimeter = 0;
    double radius = 0;
    for (std::size_t i = 0, last = sides.size() - 1; i < sides.size(); last = i++) {
      perimeter += length(sides[i].start - sides[last].start);
      radius = std::max(radius, length(sides[i].start - sides[0].start));
    }
    // No point of a convex polygon is farther than this from its boundary.
    const double depth = perimeter > 16 * step ? 2 * std::abs(polygon.area(part)) / perimeter : step;
    const double link = std::max({step, 2 * depth, perimeter / 512});
    if (perimeter > 16 * link) {
      for (std::size_t i = 0, last = sides.size() - 1; i < sides.size(); last = i++)
        add_chain(sides[last].start, sides[i].start, link, depth, cell, extents);
    } else {
      const double bulge = radius * radius / 2;  // Of the sphere beyond the hull of the corners.
      Extent& extent = extents.emplace_back(extent_around(sides[0].start, bulge, cell));
      for (const ConvexParts::Side& side : sides.subspan(1))
        widen(extent, extent_around(side.start, bulge, cell));
    }
  }
}

ExtentTree::ExtentTree(std::vector<Extent> extents)
    : extents_(std::move(extents)), nodes_(2 * std::bit_ceil(extents_.size() / leaf_size + 1)) {
  if (!extents_.empty()) build(1, {0, std::ssize(extents_)});
}

void ExtentTree::build(Index node, Range items) {
  const std::span<Extent> own = std::span(extents_).subspan(items.begin, items.size());
  nodes_[node] = own[0];
  if (items.size() <= leaf_size) {
    for (const Extent& extent : own) widen(nodes_[node], extent);
    return;
  }
  // The lower corners of a sample show along which axis they are spread most.
  Extent spread{own[0].low, own[0].low, 0};
  for (std::size_t i = 0; i < own.size(); i += own.size() / 61 + 1)
    widen(spread, {own[i].low, own[i].low, 0});
  const int axis =
      std::ranges::max(std::array{0, 1, 2}, {}, [&](int d) { return spread.high[d] - spread.low[d]; });
  const Index half = items.size() / 2;
  std::ranges::nth_element(own, own.begin() + half, {},
                           [axis](const Extent& extent) { return extent.low[axis] + extent.high[axis]; });
  build(2 * node, {items.begin, items.begin + half});
  build(2 * node + 1, {items.begin + half, items.end});
  nodes_[node] = nodes_[2 * node];
  widen(nodes_[node], nodes_[2 * node + 1]);
}

void ExtentTree::find(const Extent& extent, std::vector<Index>& cells) const {
  search(1, {0, std::ssize(extents_)}, extent, cells);
}

void ExtentTree::search(Index node, Range items, const Extent& extent, std::vector<Index>& cells) const {
  if (items.size() <= leaf_size) {
    for (Index i = items.begin; i < items.end; ++i) {
      if (extents_meet(extents_[i], extent)) cells.push_back(extents_[i].cell);
    }
    return;
  }
  const Index middle = items.begin + items.size() / 2;
  if (extents_meet(nodes_[2 * node], extent)) search(2 * node, {items.begin, middle}, extent, cells);
  if (extents_meet(nodes_[2 * node + 1], extent)) search(2 * node + 1, {middle, items.end}, extent, cells);
}

}  // namespace eofkit::regrid
