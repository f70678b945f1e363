// Finding a value among the centres of an axis.
#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "core/index.hpp"

namespace eofkit::regrid {

/// A value is (1 − share) of that at the stored index `first` and `share` of that at `second`.
struct Stencil {
  static constexpr Index nowhere = -1;

  Index first = nowhere;
  Index second = nowhere;  ///< Equal to `first` if the share is 0.
  double share = 0;
};

/// An axis's entries in ascending order. A cyclic axis is repeated a turn before and after.
class SortedAxis {
 public:
  /// Entries that are NaN are left out. Their stored `indices` are by default their positions.
  SortedAxis(std::span<const double> values, bool is_cyclic, std::span<const Index> indices = {});

  /// Nowhere beyond the outermost entries. Within `cf::tolerance_at` of an entry, that alone.
  [[nodiscard]] Stencil stencil_at(double value) const;
  /// The stored index of the nearest entry, or the lower of two. There must be one.
  [[nodiscard]] Index nearest(double value) const;
  /// Whether an entry lies between two neighbouring values, on the shorter way.
  [[nodiscard]] bool has_entry_between(double a, double b) const;

 private:
  using Point = std::pair<double, Index>;

  [[nodiscard]] double wrapped(double value) const;

  bool is_cyclic_;
  std::vector<Point> points_;
  double widest_cell_ = HUGE_VAL;
};

}  // namespace eofkit::regrid
