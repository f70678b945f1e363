#pragma once

#include "dataset/catalog/field.hpp"
#include "results/report/json.hpp"

namespace eofkit::html {

/// One axis of a grid as it is drawn: its entries in ascending order, merged `factor` at a time into cells.
/// An axis without a usable coordinate counts its entries from 0.
class Ruler {
 public:
  /// A single entry, for a figure with fewer axes.
  Ruler() = default;
  Ruler(const dataset::Field& field, Index axis);

  [[nodiscard]] Index length() const { return length_; }
  [[nodiscard]] Index factor() const { return factor_; }
  [[nodiscard]] Index cells() const { return ceil_div(length_, factor_); }
  void set_factor(Index factor) { factor_ = factor; }

  [[nodiscard]] Index cell_of(Index entry) const {
    return (ranks_.empty() ? entry : ranks_[entry]) / factor_;
  }
  /// Levels are in metres or hPa, as in the options.
  [[nodiscard]] double value_of(Index entry) const {
    return centres_.empty() ? real(entry) : centres_[entry];
  }
  /// "depth 5 m".
  [[nodiscard]] std::string label_of(Index entry) const;

  /// The axis's name, units, role and direction, and the edges of its cells.
  [[nodiscard]] Json describe() const;

 private:
  std::string name_ = "point";
  std::string units_;
  cf::Role role_ = cf::Role::other;
  bool runs_down_ = false;
  Index length_ = 1;
  Index factor_ = 1;
  std::vector<double> centres_;  ///< As stored. Like the next two, empty without a coordinate.
  std::vector<Index> ranks_;     ///< Of each entry, in ascending order.
  std::vector<double> edges_;    ///< Ascending. Longitudes run on across the seam.
};

/// The factors by which to merge the rows and the columns of a grid, so that it has at most so many cells.
struct Merging {
  Index rows = 1;
  Index columns = 1;
};
[[nodiscard]] Merging merging_for(Index rows, Index columns, Index most_cells);

}  // namespace eofkit::html
