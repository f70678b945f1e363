// Which polygons lie near another.
#pragma once

#include <array>
#include <cstdint>

#include "regrid/areas/polygon.hpp"

namespace eofkit::regrid {

/// A box in space around a part of a cell.
struct Extent {
  std::array<float, 3> low;
  std::array<float, 3> high;
  std::int32_t cell;
};

/// Appends extents that hold the whole polygon. A long and thin one gets a chain of them, each about `step`
/// long, so that a cell with a wrong corner is not near half the mesh.
void add_extents(const ConvexParts& polygon, Index cell, double step, std::vector<Extent>& extents);

/// A balanced tree of bounding boxes.
class ExtentTree {
 public:
  explicit ExtentTree(std::vector<Extent> extents);

  /// Appends the cell of each extent that meets this one.
  void find(const Extent& extent, std::vector<Index>& cells) const;

 private:
  static constexpr Index leaf_size = 8;

  void build(Index node, Range items);
  void search(Index node, Range items, const Extent& extent, std::vector<Index>& cells) const;

  std::vector<Extent> extents_;
  std::vector<Extent> nodes_;  ///< The root is 1, and the children of n are 2n and 2n + 1.
};

}  // namespace eofkit::regrid
