// Regression as weighted sums over time, so that a field can stream past once, a map at a time.
//
// Let y be a point's series less its first value. A climatology, a trend and the mean of a window are all
// linear in y: what is left is y − B d, with d = Dᵀ y. Then
//
//     the slope on x        (x − D Bᵀ x)ᵀ y
//     the sum of squares    Σ y[t]²        + dᵀ Eᵀ y
//     that of neighbours    Σ y[t] y[t−1]  + dᵀ Fᵀ y
//
// where E and F follow from B, D and the window. So a point needs a sum for each map, and 2 + 3 × the
// columns of B for each window.
#pragma once

#include "methods/regression/pairing.hpp"

namespace eofkit::methods {

/// What is taken from each point's series y, as B Dᵀ y. Terms are removed one after another.
class LinearRemoval {
 public:
  explicit LinearRemoval(Index samples) : shapes_(samples, 0), fits_(samples, 0) {}

  /// Removes the `shape` that best fits what is left at the samples where `mask` is 1.
  void add(std::span<const double> shape, std::span<const double> mask);
  /// The same, but it is fitted together with the terms so far, which must have the same mask. One that they
  /// span is passed over.
  void add_jointly(std::span<const double> shape, std::span<const double> mask);

  [[nodiscard]] Index terms() const { return shapes_.cols(); }
  [[nodiscard]] const linalg::Dense& shapes() const { return shapes_; }
  [[nodiscard]] const linalg::Dense& fits() const { return fits_; }
  /// Turns weights for what is left of y into weights for y.
  void pull_back(std::span<double> weights) const;

 private:
  linalg::Dense shapes_;  ///< B
  linalg::Dense fits_;    ///< D
};

class SumWeights {
 public:
  /// Each map must have `least_pairs`, over which its series varies.
  SumWeights(const Pairing& pairing, const LinearRemoval& removal);

  /// The sums for each point, with so many terms besides the mean. The weights take as many for each sample.
  [[nodiscard]] static Index count_for(const Pairing& pairing, Index terms);

  [[nodiscard]] Index maps() const { return std::ssize(maps_); }
  [[nodiscard]] Index pairs(Index map) const { return maps_[map].series.count; }
  /// A row for each sample, and a column for each sum. These are the columns for each summand.
  [[nodiscard]] const linalg::Dense& weights() const { return weights_; }
  [[nodiscard]] Range of_squares() const { return {0, windows_}; }
  [[nodiscard]] Range of_products() const { return {windows_, 2 * windows_}; }
  [[nodiscard]] Range of_values() const { return {2 * windows_, weights_.cols()}; }

  /// From the `sums` of some `points`, a row of `links` for each: each result for all maps in turn. Returns
  /// false if the removal leaves so little of a series that its sums cannot tell how much.
  [[nodiscard]] bool find_links(linalg::ConstView sums, std::span<const Index> points,
                                linalg::View links) const;

 private:
  struct Map {
    Index window = 0;
    SeriesMoments series;
  };

  void weigh_window(Index window, const LinearRemoval& removal);
  /// Of D. E and F follow it.
  [[nodiscard]] Index first_column_of(Index window) const {
    return 2 * windows_ + maps() + 3 * terms_ * window;
  }

  std::vector<Map> maps_;
  Index windows_ = 0;
  Index terms_;  ///< With the mean.
  linalg::Dense weights_;
};

}  // namespace eofkit::methods
