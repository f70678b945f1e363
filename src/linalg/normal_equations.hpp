// Small least-squares problems, of which there is one for each point or sample.
#pragma once

#include "linalg/dense.hpp"

namespace eofkit::linalg {

/// Solves G c = b by L D Lᵀ. A term that the earlier ones determine is left out, and gets the coefficient 0.
class NormalEquations {
 public:
  explicit NormalEquations(Index order) : matrix_(order, order) {}

  /// The caller sets the lower triangle of G here before each `factorise`.
  [[nodiscard]] View matrix() { return matrix_; }

  /// Pivots up to `negligible` leave their terms out. Returns how many did.
  Index factorise(double negligible);
  /// Overwrites b with c.
  void solve(std::span<double> b) const;
  /// bᵀ G⁻¹ b, which is at most 1 for any row of the fit, and huge along a term that is left out. It
  /// overwrites b.
  [[nodiscard]] double leverage(std::span<double> b) const;

 private:
  void substitute_forward(std::span<double> b) const;

  Dense matrix_;
  double negligible_ = 0;
};

}  // namespace eofkit::linalg
