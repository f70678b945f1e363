#pragma once

#include "methods/regression/sum_weights.hpp"

namespace eofkit::methods {

/// The sums of some `SumWeights` at each of some points, over a range of samples. Those of ranges that cover
/// all samples add up. Values count from each point's first, so an offset costs no digits and a constant
/// series has sums of exactly 0. Maps wait in a batch, so that the sums are fetched once for many. Points
/// that are missing at first, as land is, take no work.
class RunningSums {
 public:
  RunningSums(const SumWeights& weights, Index points, Range samples);

  /// With so many sums.
  [[nodiscard]] static Index bytes_per_point(Index sums) { return bytes_of<double> * (sums + batch + 4); }

  /// One more value at each of the points from `first`. Samples and their points must come in order, and
  /// include sample 0 and the one before the range. Others outside it are passed over.
  void add(Index sample, Index first, std::span<const double> values);
  /// Whether a point has had both a value and NaN.
  [[nodiscard]] bool has_gaps() const { return has_gaps_; }
  /// A row for each point, and some more. A point whose first value was NaN has NaN.
  [[nodiscard]] linalg::Dense take() &&;
  /// Zeros, in the shape of that.
  [[nodiscard]] static linalg::Dense no_sums(const SumWeights& weights, Index points);

 private:
  static constexpr Index batch = 16;

  void start_points(Index first, std::span<const double> values);
  void add_batch();

  const SumWeights& weights_;
  Range samples_;                   ///< Those that are not yet in the sums.
  std::vector<Index> points_;       ///< Those with a first value. Each has a row in the rest.
  std::vector<Index> rows_before_;  ///< For each point of all, and the end.
  std::vector<double> origins_;
  linalg::Dense maps_;  ///< The sample before those, and a batch of them.
  linalg::Dense sums_;
  bool has_gaps_ = false;
};

}  // namespace eofkit::methods
