// The centres of a mesh that is not rectilinear, as places to interpolate from.
#pragma once

#include "regrid/areas/overlaps.hpp"
#include "regrid/points/point_tree.hpp"

namespace eofkit::regrid {

/// An index that threads may share. It is a view of the cells.
class Centres {
 public:
  /// It will be searched for so many `targets`.
  Centres(const Cells& cells, Index targets, parallel::ThreadPool& pool);

  [[nodiscard]] const Cells& cells() const { return cells_; }
  [[nodiscard]] bool is_empty() const { return tree_.points().empty(); }
  /// A location's place is its cell. A tie goes to the lower.
  [[nodiscard]] const Location& nearest(Vector place) const { return *tree_.nearest(place, {0, 1})[0]; }
  [[nodiscard]] std::vector<const Location*> nearest(Vector place, Index count) const {
    return tree_.nearest(place, {0, count});
  }

  /// Whether the cells, which have corners, cover the place.
  [[nodiscard]] bool cover(Vector place, Overlaps::Workspace& workspace) const {
    return overlaps_->cover(place, workspace);
  }
  /// The same, or without corners whether the place may lie between neighbours. It spares a search.
  [[nodiscard]] bool may_surround(Vector place, const Location& closest,
                                  Overlaps::Workspace& workspace) const {
    return overlaps_ ? cover(place, workspace) : length(closest.direction - place) <= longest_edge_;
  }
  /// Whether all are so near each other, for the size of their cells, that no hole lies between them.
  [[nodiscard]] bool are_neighbours(std::span<const Location> centres) const;

 private:
  const Cells& cells_;
  PointTree tree_;
  std::optional<Overlaps> overlaps_;
  // Without corners:
  std::vector<double> spacings_;  ///< The chord from each cell to its sixth nearest.
  double longest_edge_ = 0;       ///< Between any neighbours.
};

/// The part of an edge of this length by which a place may miss it, and yet count as on it.
[[nodiscard]] inline double share_tolerance(double edge) { return std::min(0.01, place_tolerance / edge); }

/// Bilinear weights in a quadrilateral of a curvilinear mesh's centres, in one of these `rings` of them
/// around the `nearest` to the place. False if there is none.
bool add_quadrilateral(const Centres& centres, Vector place, const Location& nearest, Range rings, Row& row);

/// Linear weights in the Delaunay triangle of centres that holds the place. False if there is none, or if it
/// spans a hole.
bool add_triangle(const Centres& centres, Vector place, Overlaps::Workspace& workspace, Row& row);

}  // namespace eofkit::regrid
