// The horizontal cells of a field's selection, and which lie nearest a place.
#pragma once

#include "dataset/catalog/selected_variable.hpp"
#include "dataset/tables/sites.hpp"
#include "regrid/points/point_tree.hpp"

namespace eofkit::dataset {

using regrid::Location;
using regrid::PointTree;

/// Calls `visit(i, degrees)` with the latitude or the longitude of each of the grid's `points`.
void read_coordinate(const Field& field, cf::Role role, std::span<const Index> points,
                     const std::function<void(Index, double)>& visit);

/// Both at once. Each point is its own place.
[[nodiscard]] std::vector<Location> read_locations(const Field& field, std::span<const Index> points);

/// Places are row-major numbers in the cropped grid. A cell is a place at the first entry of each other axis.
class HorizontalCells {
 public:
  using Cell = Location;

  /// The grid's axes along which latitude or longitude vary. Throws an input error if it lacks either.
  [[nodiscard]] static std::vector<bool> horizontal_axes(const Field& field);
  /// What this holds at most, while it is built or searched.
  [[nodiscard]] static double bytes(const SelectedVariable& selected);
  /// What to add to a cell's place for each entry of the other axes, such as levels, row-major.
  [[nodiscard]] static std::vector<Index> layer_offsets(const SelectedVariable& selected);

  /// Cells with a missing coordinate are left out. It will be searched for so many `sites`.
  HorizontalCells(const SelectedVariable& selected, Index sites);

  [[nodiscard]] Index size() const { return std::ssize(tree_.points()); }
  /// The cells that come at `ranks` in order of distance, as far as there are any.
  [[nodiscard]] std::vector<const Cell*> nearest(const Site& site, Range ranks) const {
    return tree_.nearest(site.direction(), ranks);
  }

  /// Throws an input error if the site lies well beyond the cells, for their spacing.
  void require_near(const Site& site) const;

 private:
  /// The kilometres to the farthest of a cell's eight neighbours.
  [[nodiscard]] double spacing_at(const Cell& cell) const;

  PointTree tree_;
  double spacing_ = 0;  ///< The widest among some cells from south to north.
};

[[nodiscard]] double kilometres_between(const Site& site, const Location& location);

}  // namespace eofkit::dataset
