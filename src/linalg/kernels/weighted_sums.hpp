// Weighted sums over time at each of many points, from a few maps at once.
#pragma once

#include "linalg/dense.hpp"

namespace eofkit::linalg {

/// What is summed, for a point's value y and the one before it, y′.
enum class Summand : std::uint8_t {
  value,   ///< y
  square,  ///< y²
  product  ///< y y′
};

/// The points must be a multiple of this.
inline constexpr Index weighted_sums_unit = 32;

/// sums(i, j) ← sums(i, j) + Σ weights(t, j) × the summand at maps(i, t + 1). So the first map only precedes.
void add_weighted_sums(ConstView maps, Summand summand, ConstView weights, View sums);

}  // namespace eofkit::linalg
