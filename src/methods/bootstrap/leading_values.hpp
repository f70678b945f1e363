// A few eigenvalues of an operator that one thread applies, from a good guess at their vectors.
#pragma once

#include <functional>

#include "linalg/dense.hpp"

namespace eofkit::methods {

using BlockProduct = std::function<linalg::Dense(linalg::ConstView)>;

/// The vectors that each step multiplies, to find so many values.
[[nodiscard]] constexpr Index lanczos_width(Index count) { return count + std::max<Index>(4, count / 4); }
/// The most vectors of the operator's order that are held.
[[nodiscard]] constexpr Index lanczos_vectors(Index count) { return 12 * lanczos_width(count); }

/// As many of the largest eigenvalues of a positive semidefinite operator as `guess` has columns, by block
/// Lanczos with thick restarts. Their relative error is about the square of the `tolerance` on their
/// residuals, over their relative gap. The order must exceed four times the width.
[[nodiscard]] std::vector<double> leading_values(const BlockProduct& multiply, linalg::ConstView guess,
                                                 double tolerance);

}  // namespace eofkit::methods
