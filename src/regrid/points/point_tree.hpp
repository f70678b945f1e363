// The search for the points nearest a place on the sphere.
#pragma once

#include <memory>
#include <vector>

#include "cf/sphere.hpp"
#include "core/index.hpp"

namespace eofkit::regrid {

struct Location {
  cf::Vector direction;
  double latitude = 0;
  double longitude = 0;
  Index place = 0;  ///< The caller's number for it.

  [[nodiscard]] static Location at(double latitude, double longitude, Index place = 0) {
    return {cf::Vector::at(latitude, longitude), latitude, longitude, place};
  }
};

/// A k-d tree of unit vectors, which adds at most about 16 bytes to each point.
class PointTree {
 public:
  /// Points with a missing coordinate are left out. The tree is only as deep as about so many `searches`
  /// repay: for a few, it is a single leaf.
  PointTree(std::vector<Location> points, Index searches);
  ~PointTree();

  [[nodiscard]] const std::vector<Location>& points() const { return points_; }
  /// The points that come at `ranks` in order of distance, as far as there are any. Distances are rounded to
  /// 6 µm on the Earth and a tie goes to the lower place, so neither the order of the points nor the
  /// processor matters.
  [[nodiscard]] std::vector<const Location*> nearest(cf::Vector centre, Range ranks) const;

 private:
  struct Tree;

  std::vector<Location> points_;
  std::unique_ptr<const Tree> tree_;
};

}  // namespace eofkit::regrid
