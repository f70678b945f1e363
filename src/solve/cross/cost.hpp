// What the two routes take, from the shape alone. Flops do not depend on ranks or processors, so that the
// choice of a route does not either.
#pragma once

#include "core/index.hpp"

namespace eofkit::solve::cross {

struct Extents {
  Index narrow_rows = 0;  ///< Of the side with fewer.
  Index wide_rows = 0;
  Index columns = 0;
  Index ranks = 1;
  Index threads = 1;        ///< Of a rank.
  bool holds_gram = false;  ///< Whether either side does.
  bool keeps_progress = false;

  [[nodiscard]] Index largest_rank() const { return std::min(narrow_rows, columns - 1); }
};

struct Cost {
  bool is_possible = true;
  double flops = 0;
  double bytes = 0;  ///< On the busiest rank, besides the matrices.
};

/// Whether the wide side is better multiplied by the narrow one's factor than factored itself.
[[nodiscard]] bool probes_wide_side(const Extents& shape);
[[nodiscard]] Cost factoring_cost(const Extents& shape, Index count);

struct BasisSize {
  Index block = 8;
  Index capacity = 0;  ///< The vectors from which each side's space restarts.
};

/// The usual capacity, or as much less as `spare_bytes` calls for, down to the least that works.
[[nodiscard]] BasisSize basis_size(const Extents& shape, Index count, Index block, double spare_bytes);
[[nodiscard]] constexpr Index usual_block(Index count) { return count <= 6 ? 4 : 8; }
/// Of one pass over each side, and the work on the bases that goes with it.
[[nodiscard]] double step_flops(const Extents& shape, const BasisSize& size);
/// With the total squared covariance.
[[nodiscard]] Cost iteration_cost(const Extents& shape, Index count, const BasisSize& size);

/// Factors give the exact total and are indifferent to the spectrum, which is worth some time.
[[nodiscard]] bool prefers_factoring(const Cost& factoring, const Cost& iteration);

/// Up to so many rows on a side, the total squared covariance is always exact.
inline constexpr Index few_rows = 128;
/// Otherwise it is estimated from rounds of random vectors.
inline constexpr Index probes_in_round = 32;
inline constexpr Index most_rounds = 8;

}  // namespace eofkit::solve::cross
