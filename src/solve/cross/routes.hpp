// What the driver chooses among. Each is collective, has a file of its own, and gives all ranks its result.
#pragma once

#include <limits>

#include "parallel/progress.hpp"
#include "solve/cross/cost.hpp"
#include "solve/cross/side.hpp"

namespace eofkit::solve::cross {

/// ‖C‖², the sum of the squares of all singular values.
struct Total {
  double value = 0;
  double standard_error = 0;  ///< 0 if it is exact.
};

/// The `count` leading modes, or as many as exist, and the exact total. With Fa Faᵀ = AᵀA and Fb Fbᵀ = BᵀB,
/// C has the singular values of Faᵀ Fb, and nothing is squared again. A `goal` below 1 stops at the modes
/// that hold this share of the total.
[[nodiscard]] std::pair<Triplets, Total> solve_by_factors(Side& left, Side& right, const Extents& shape,
                                                          Index count, double goal);

/// How many of the values it takes for their squares to sum to `goal`, or one more than there are.
[[nodiscard]] Index count_covering(std::span<const double> values, double goal);

struct Iteration {
  Index count = 1;
  BasisSize size;
  double tolerance = 1e-8;
  Index most_steps = 0;     ///< Each is a pass over either side.
  linalg::ConstView start;  ///< Right series to start from, if it has any: `size.block` of them.
};

struct Iterated {
  std::optional<Triplets> modes;  ///< Unless the steps ran out. Fewer than `count` if no more exist.
  double residual = std::numeric_limits<double>::infinity();  ///< The largest, as estimated.
};

/// Block bidiagonalisation of C. It goes on from the space that `progress` holds under `saved_space`, if that
/// is of such an iteration, and offers it its own.
[[nodiscard]] Iterated iterate(Side& left, Side& right, const Iteration& iteration,
                               parallel::Progress& progress);
inline constexpr const char* saved_space = "cross space";

/// Not collective. The series aᵢ and bⱼ of two modes are orthogonal, and aᵢᵀbᵢ = σᵢ. So from the `products`
/// bᵢᵀxⱼ, this gives how much of each earlier aᵢ is in xⱼ; and the same with the sides exchanged.
[[nodiscard]] linalg::Dense along_earlier_modes(linalg::Dense products, std::span<const double> values);

/// Rids the modes of the rounding errors that their residuals would magnify, in a product with each side.
void clear_rounding(Side& left, Side& right, Triplets& modes);

/// Exact if a side has `few_rows`. Otherwise what the `found` modes leave is estimated, until the standard
/// error is under 1% of the total. `labels` number this rank's rows on the left, alike on any ranks.
[[nodiscard]] Total total_beside(Side& left, Side& right, const Triplets& found,
                                 std::span<const Index> labels, parallel::Progress& progress);

}  // namespace eofkit::solve::cross
