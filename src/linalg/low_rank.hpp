// Factorisations, on one rank, of matrices that may be rectangular or short of full rank.
#pragma once

#include <vector>

#include "linalg/dense.hpp"

namespace eofkit::linalg {

/// M ≈ left × diag(values) × rightᵀ.
struct Triplets {
  std::vector<double> values;  ///< Descending.
  Dense left;
  Dense right;

  [[nodiscard]] Index size() const { return std::ssize(values); }
  void truncate(Index count) {
    values.resize(count);
    left.resize_cols(count);
    right.resize_cols(count);
  }
  void serialize(auto& archive) { archive(values, left, right); }
};

/// The `count` largest singular values and their orthonormal vectors, or all if there are fewer.
[[nodiscard]] Triplets leading_triplets(ConstView matrix, Index count);

/// The squares of all singular values, descending. Their errors are rounding errors of the largest.
[[nodiscard]] std::vector<double> squared_singular_values(ConstView matrix);

/// F with F Fᵀ = G and as many columns as G's numerical rank, by Cholesky's method with pivoting. G is
/// positive semidefinite, and only its lower triangle is read.
[[nodiscard]] Dense semidefinite_factor(Dense gram);

}  // namespace eofkit::linalg
