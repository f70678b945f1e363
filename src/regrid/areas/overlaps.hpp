// The cells of a mesh that meet some other cell, and by how much.
#pragma once

#include "regrid/areas/extent_tree.hpp"
#include "regrid/areas/lattice.hpp"
#include "regrid/cells.hpp"

namespace eofkit::regrid {

/// In radians. An overlap that is thinner comes from the rounding of an edge that two cells share.
inline constexpr double sliver_width = 2e-14;

/// An index of cells with corners, which threads may share. It is a view of them.
class Overlaps {
 public:
  /// One thread's. What it holds does not change any result.
  struct Workspace {
    struct Loaded {
      Index cell = -1;
      ConvexParts parts;
    };

    Lattice::Workspace lattice;
    ConvexParts::Workspace clipping;
    Polygon polygon;
    ConvexParts parts;
    std::vector<Loaded> cache;
    std::vector<Extent> extents;
    std::vector<Index> candidates;
    Row bands;
    Polygon dot;
    Row near_dot;
  };

  Overlaps(const Cells& cells, parallel::ThreadPool& pool);

  [[nodiscard]] double area(Index cell) const { return areas_[cell]; }

  /// Fills an empty row with the areas, ascending by cell and without slivers.
  void find(const Polygon& polygon, Workspace& workspace, Row& overlaps) const;
  /// Only if the indexed cells are boxes too.
  void find(const LatLonBox& box, Workspace& workspace, Row& overlaps) const;

  /// Whether a cell holds the place, or comes within `place_tolerance` of it.
  [[nodiscard]] bool cover(Vector place, Workspace& workspace) const;

 private:
  void index_rings();
  void index_polygons(parallel::ThreadPool& pool);
  void add_polygon_overlaps(const Polygon& polygon, Workspace& workspace, Row& overlaps) const;
  void drop_slivers(double area, Row& overlaps) const;

  const Cells& cells_;
  std::vector<double> areas_;
  /// One for a rectilinear mesh. For other boxes, one for each ring of them between two parallels.
  std::vector<Lattice> lattices_;
  std::optional<Lattice> bands_;  ///< Its cells are those rings.
  std::optional<ExtentTree> tree_;
  double typical_width_ = 0;
};

}  // namespace eofkit::regrid
