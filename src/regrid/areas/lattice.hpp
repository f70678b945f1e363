// The exact overlap of a polygon with each cell between parallels and meridians.
#pragma once

#include "regrid/areas/partition.hpp"
#include "regrid/areas/polygon.hpp"
#include "regrid/rows.hpp"

namespace eofkit::regrid {

/// By Green's theorem an area is the integral of sin(latitude) over longitude along its boundary. So a
/// polygon's edges are cut at the lattice's lines, and each arc adds to its own cell the area between itself
/// and that cell's southern parallel, and to the cells below it their whole height. Nothing is clipped, and
/// the cost follows the number of cells that are met.
class Lattice {
 public:
  struct Arc {
    Index column;
    Index row;
    double width;  ///< In radians, and positive westwards, as is the area.
    double area;
  };
  struct Workspace {
    std::vector<Arc> arcs;
    /// Where the last search ended. The next is usually nearby.
    Index row = 0;
    Index column = 0;
  };

  /// A cell's number is the sum of those of its row and its column.
  Lattice(Partition latitudes, Partition longitudes);

  /// A cell may get several entries, which sum to its overlap.
  void add_overlaps(const Polygon& polygon, Workspace& workspace, Row& overlaps) const;
  void add_overlaps(const LatLonBox& box, Row& overlaps) const;

 private:
  class Edge;

  /// Returns the degrees by which the edge leads eastwards.
  double add_edge(const Corner& from, const Corner& to, Workspace& workspace) const;
  void add_cell(Index row, Index column, double area, Row& overlaps) const;

  Partition latitudes_;
  Partition longitudes_;
  std::vector<double> tangents_;  ///< Of each edge of latitude.
  std::vector<double> caps_;      ///< 1 − |sine| of the same.
  std::vector<double> heights_;   ///< Of each row, as a difference of sines.
};

}  // namespace eofkit::regrid
