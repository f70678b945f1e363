// Cells with great circles for edges.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/index.hpp"
#include "regrid/place.hpp"

namespace eofkit::regrid {

struct Corner {
  Vector direction;
  double longitude;  ///< In [−180, 180).
  double tangent;    ///< Of the latitude; infinite at a pole.
};

/// The smaller of the two parts into which its edges cut the sphere. One object serves many cells in turn.
class Polygon {
 public:
  void clear();
  /// A place that does not exist, or repeats the last, is passed over.
  void add_corner(Place place);
  /// Puts the corners in order. `centre` tells the two halves of the sphere apart.
  void close(Place centre);

  /// Anticlockwise. There are none if the area is 0.
  [[nodiscard]] std::span<const Corner> corners() const { return corners_; }
  [[nodiscard]] Vector middle() const { return middle_; }
  [[nodiscard]] double area() const { return area_; }
  /// Positive if the boundary turns left at that corner.
  [[nodiscard]] double turn_at(std::size_t corner) const;

 private:
  using PlaceBits = std::array<std::uint64_t, 2>;
  struct Known {
    PlaceBits place = {UINT64_MAX, UINT64_MAX};
    Corner corner{};
  };

  const Corner& corner_at(Place place);
  void untangle();

  std::array<Known, 4> recent_;  ///< A cell mostly shares corners with the one before, and sines are dear.
  std::size_t computed_ = 0;
  std::vector<Corner> corners_;
  Vector middle_;
  double area_ = 0;
};

/// A polygon as a signed sum of convex ones: itself if it is convex and well within a hemisphere, and
/// otherwise the triangles from its middle to each edge.
class ConvexParts {
 public:
  /// From `start` to the next one's, with the inside towards `normal`.
  struct Side {
    Vector start;
    Vector normal;
  };
  struct Workspace {
    std::vector<Vector> points;
    std::vector<Vector> clipped;
    std::vector<double> heights;
  };

  void assign(const Polygon& polygon);

  [[nodiscard]] std::size_t size() const { return signs_.size(); }
  [[nodiscard]] std::span<const Side> sides(std::size_t part) const {
    return std::span(sides_).subspan(part * sides_in_each_, sides_in_each_);
  }
  [[nodiscard]] double area(std::size_t part) const;
  /// The area that both hold, by Sutherland and Hodgman's clipping.
  [[nodiscard]] double overlap(const ConvexParts& other, Workspace& workspace) const;

 private:
  void add_side(Vector from, Vector to) { sides_.push_back({from, cross(from, to - from)}); }

  std::vector<Side> sides_;
  std::vector<double> signs_;
  std::size_t sides_in_each_ = 0;
};

}  // namespace eofkit::regrid
