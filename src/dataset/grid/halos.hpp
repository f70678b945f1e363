// Cells that a grid holds more than once: halo columns, fold rows and a repeated meridian.
#pragma once

#include "dataset/grid/grid.hpp"
#include "parallel/communicator.hpp"

namespace eofkit::dataset {

class Halos {
 public:
  Halos() = default;
  /// Compares the places of a 2-D grid's cells: all of a small one, and those near the edges of a large one.
  Halos(const Grid& grid, const View& view);

  /// Collective. Which of this rank's valid `points` repeat another valid point. Of the copies of a cell the
  /// first counts, unless it is constant (some models leave zeros in their halos) and a later one is not.
  [[nodiscard]] std::vector<bool> repeats(const parallel::Communicator& comm, const Shape& grid,
                                          std::span<const Index> points,
                                          std::span<const double> sums_of_squares) const;
  /// The points whose cell the grid holds more than once, in no set order.
  [[nodiscard]] std::vector<Index> copied_points(const Shape& grid) const;
  /// Whether all copies of a cell lie in one block, if the grid is cut into blocks of this shape.
  [[nodiscard]] bool lie_within(const Shape& block) const {
    return groups_ == 0 || std::ranges::equal(footprint_, block, std::less_equal());
  }
  /// Takes out of the grid an axis along which places do not vary.
  void remove_axis(Index axis) {
    if (!footprint_.empty()) footprint_ = without(footprint_, axis);
  }
  void serialize(auto& archive) { archive(footprint_, copies_, groups_); }

 private:
  struct Copy {
    Index cell;
    Index group;
  };
  struct Place {
    double latitude;
    double longitude;
    Index cell;
  };

  [[nodiscard]] std::vector<Place> places_near_edges(const Grid& grid, const View& view);
  void group(std::vector<Place> places);

  Shape footprint_;
  std::vector<Copy> copies_;  ///< By cell.
  Index groups_ = 0;
};

}  // namespace eofkit::dataset
