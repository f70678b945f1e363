// Factorisations of matrices that one rank holds.
#pragma once

#include <vector>

#include "linalg/dense.hpp"

namespace eofkit::linalg {

struct Eigenpairs {
  std::vector<double> values;  ///< Descending.
  Dense vectors;               ///< Orthonormal, one column for each value.

  [[nodiscard]] Index size() const { return std::ssize(values); }
  void truncate(Index count) {
    values.resize(count);
    vectors.resize_cols(count);
  }
  void serialize(auto& archive) { archive(values, vectors); }
};

/// The last `count` of some ascending pairs, from the largest down.
[[nodiscard]] Eigenpairs descending(std::span<const double> values, ConstView vectors, Index count);

/// The `count` largest eigenpairs of a symmetric matrix, of which only the lower triangle is read.
[[nodiscard]] Eigenpairs leading_eigenpairs(Dense symmetric, Index count);

/// The same for a tridiagonal matrix. `below` is as long as the diagonal, and its last entry is unused.
[[nodiscard]] Eigenpairs leading_eigenpairs(std::vector<double> diagonal, std::vector<double> below,
                                            Index count);

/// Whether it is cheaper to find so many eigenvectors alone than all of them.
[[nodiscard]] constexpr bool are_few_eigenvectors(Index count, Index order) {
  return order > 128 && 4 * count < order;
}

/// Replaces the columns, from left to right, by orthonormal ones with the same span (Householder QR).
void orthonormalise(View columns);

/// Updates the triangle R of a QR factorisation for more rows, which are overwritten.
void absorb_rows(View triangle, View rows);

/// The singular values of a square matrix, descending, and its right singular vectors.
[[nodiscard]] Eigenpairs right_singular_pairs(ConstView square);

/// The orthogonal matrix nearest to a square one: U Vᵀ from its SVD.
[[nodiscard]] Dense polar_factor(ConstView square);

}  // namespace eofkit::linalg
