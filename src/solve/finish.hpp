#pragma once

#include <vector>

#include "linalg/dense.hpp"
#include "matrix/linear_operator.hpp"

namespace eofkit::solve {

/// A ≈ U diag(S) Vᵀ with k modes. All but the tall matrices and `products` is the same on every rank. A
/// complex mode has one entry or column, and not a pair.
struct Factors {
  std::vector<double> singular_values;  ///< Descending.
  linalg::Dense right;                  ///< V, n × k.
  /// This rank's rows of X V. U is diag(√w) X V / S; this form stays meaningful where w is 0. A stack
  /// has a column for each copy of each mode in turn.
  linalg::TallMatrix projections;
  linalg::TallMatrix means;       ///< Those that the copies of a stack take out, if they do.
  linalg::Dense products;         ///< AᵀA V, on rank 0.
  std::vector<double> residuals;  ///< ‖AᵀA v − s² v‖ / max(s², 1e-5 s₁²).

  [[nodiscard]] Index size() const { return std::ssize(singular_values); }
  void truncate(Index count);
};

/// Collective. The best factors within the span of `basis` (n × k, the same on every rank), in one pass.
///
/// The pass gives both B = X V and Z = AᵀA V. A tall QR of diag(√w) B leaves a k × k triangle, whose SVD
/// gives S without squaring anything, and a rotation for V, B and Z. The residuals come from Z. B goes to
/// a file if this rank is given a `scratch` folder. For a complex operator, the basis is paired.
[[nodiscard]] Factors finish(matrix::LinearOperator& op, linalg::Dense basis, const std::string& scratch);

/// Collective. The same at half the cost, for eigenvectors of AᵀA that need no rotation. `products` has AᵀA
/// times those in its first columns, so the pass gives only B, and S is the norms of diag(√w) B.
[[nodiscard]] Factors finish_eigenvectors(matrix::LinearOperator& op, linalg::Dense vectors,
                                          linalg::Dense products, const std::string& scratch);

}  // namespace eofkit::solve
