// The SVD of C = A Bᵀ, for two matrices with the same n columns, works on the side of those alone. With
// C v = σ u, the series a = Aᵀu and b = Bᵀv satisfy AᵀA b = σ a and BᵀB a = σ b. In this folder both matrices
// are scaled to a norm of 1, and `Triplets` hold σ, a and b.
#pragma once

#include <optional>

#include "linalg/low_rank.hpp"
#include "matrix/linear_operator.hpp"

namespace eofkit::solve::cross {

using linalg::Triplets;

/// One of the two matrices, as its Gram matrix G = AᵀA / ‖A‖². All that does work is collective.
class Side {
 public:
  /// The most vectors in a pass of `product`.
  static constexpr Index widest_pass = 64;

  Side(matrix::LinearOperator& op, double squared_norm) : op_(op), squared_norm_(squared_norm) {}

  [[nodiscard]] matrix::LinearOperator& op() const { return op_; }
  [[nodiscard]] double squared_norm() const { return squared_norm_; }
  [[nodiscard]] Index largest_rank() const { return std::min(op_.rows(), op_.columns()); }

  /// This rank's term of G V. It keeps to float64 where float32 would be no faster, or out of its range.
  [[nodiscard]] linalg::Dense local_product(linalg::ConstView v,
                                            linalg::Precision precision = linalg::Precision::float64);
  /// G V on every rank.
  [[nodiscard]] linalg::Dense product(linalg::ConstView v,
                                      linalg::Precision precision = linalg::Precision::float64);

  /// F with F Fᵀ = G, on rank 0: the rows themselves if they are few, or else a Cholesky factor. The first
  /// call takes a pass.
  [[nodiscard]] const linalg::Dense& factor();
  [[nodiscard]] bool has_factor() const { return factor_.has_value(); }
  void forget_factor() { factor_.reset(); }

 private:
  [[nodiscard]] linalg::Dense factor_from_rows();
  [[nodiscard]] linalg::Dense factor_from_gram();

  matrix::LinearOperator& op_;
  double squared_norm_;
  std::optional<linalg::Dense> factor_;
};

/// Not collective. W with Wᵀ H W = I, for H = Pᵀ G P with orthonormal P, so that A P W is orthonormal and
/// G P W holds its series. It leaves out the directions in which H is only rounding errors.
[[nodiscard]] linalg::Dense whitening(linalg::ConstView projected_gram);

/// σ‖a‖/‖b‖: the length of G times the other side's series, at unit length. It takes an eigenvalue's place.
[[nodiscard]] constexpr double gain(double value, double own_length, double other_length) {
  return other_length > 0 ? value * own_length / other_length : 0;
}

/// Whether a mode's gains both stand clear of the rounding errors of a product.
[[nodiscard]] constexpr bool exists(double value, double left_length, double right_length) {
  return std::min(gain(value, left_length, right_length), gain(value, right_length, left_length)) > 1e-12;
}

}  // namespace eofkit::solve::cross
