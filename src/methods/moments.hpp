#pragma once

#include <span>
#include <vector>

#include "core/index.hpp"

namespace eofkit::methods {

/// The count, mean, spread and extremes of the values so far at each of some points, skipping NaN. Welford's
/// update and Chan's merge keep the variance accurate under any offset.
class RunningMoments {
 public:
  static constexpr Index bytes_per_point = 40;

  explicit RunningMoments(Index points);

  /// One more value at each of the points from `first`.
  void add(Index first, std::span<const double> values);
  void merge(const RunningMoments& other);

  [[nodiscard]] std::span<const double> counts() const { return part(count); }
  // These have `fill` where there was no value.
  [[nodiscard]] std::vector<double> means(double fill) const { return where_valid(mean, fill); }
  [[nodiscard]] std::vector<double> minima(double fill) const { return where_valid(least, fill); }
  [[nodiscard]] std::vector<double> maxima(double fill) const { return where_valid(most, fill); }
  /// With the divisor n.
  [[nodiscard]] std::vector<double> deviations(double fill) const;

  /// All of its state, to be sent to another rank.
  [[nodiscard]] std::span<double> storage() { return state_; }

 private:
  enum Part : std::uint8_t { count, mean, squares, least, most, parts };

  [[nodiscard]] std::span<const double> part(Part which) const {
    return std::span(state_).subspan(which * points_, points_);
  }
  [[nodiscard]] double* at(Part which, Index point) { return &state_[which * points_ + point]; }
  [[nodiscard]] std::vector<double> where_valid(Part which, double fill) const;

  Index points_;
  std::vector<double> state_;
};

}  // namespace eofkit::methods
