// A matrix with too many samples for its Gram matrix G, as about its leading PCs.
#pragma once

#include "matrix/linear_operator.hpp"
#include "methods/bootstrap/leading_values.hpp"

namespace eofkit::methods {

/// Collective. Runs `work` on rank 0, with a way to multiply by G that the other ranks serve.
void with_products_on_root(matrix::LinearOperator& op, const std::function<void(const BlockProduct&)>& work);

/// Collective, in two products with `rank` vectors. F = QᵀA, a row for each of up to `rank` orthonormal
/// patterns Q, on every rank. They span those of the `known` modes, and then about the next largest. So FᵀF
/// is Nyström's approximation to G, and no eigenvalue of a resample of F exceeds that of the same one of A.
[[nodiscard]] linalg::Dense leading_factor(matrix::LinearOperator& op, linalg::ConstView known, Index rank);

/// The vectors of each pass.
inline constexpr Index factor_pass_vectors = 48;

}  // namespace eofkit::methods
