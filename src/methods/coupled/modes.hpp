// The modes that two fields share. X and Y are points × pairs, each row centred over the n pairs of samples,
// A = diag(√w) X and B likewise, and C = A Bᵀ / (n − 1).
#pragma once

#include "methods/coupled/pairs.hpp"
#include "methods/modes.hpp"

namespace eofkit::methods {

/// One field's share of k coupled modes.
struct CoupledSide {
  // The same on every rank.
  linalg::Dense series;       ///< Pairs × k, with zero mean and unit variance.
  double total_variance = 0;  ///< ‖A‖² / (n − 1).
  /// The share of that in each series' homogeneous pattern.
  std::vector<double> variance_fractions;
  Index total_points = 0;

  /// This rank's rows, in the data's units. `CoupledModes` says which columns hold what.
  linalg::TallMatrix patterns;
  /// For each of those rows, its mean over the pairs as it was prepared, which was taken out too. So a series
  /// is Σ w × adjoint × (prepared value − shift).
  std::vector<double> mean_shifts;
  std::vector<Part> parts;  ///< The way back to the grids, which the command adds.
};

/// What phase-randomised surrogates of the right field say. It is empty without them.
struct SurrogateTest {
  std::vector<double> p_values;  ///< (1 + surrogates at least as large) / (1 + surrogates), for each mode.
  /// If not 0, the observed and the surrogate values were both those of so many leading EOFs of that field.
  Index left_eofs = 0;
  Index right_eofs = 0;
};

/// All but the sides' rows is the same on every rank.
struct CoupledModes {
  std::vector<double> singular_values;  ///< Of C, or for CCA of the covariance of the PCs. Descending.
  std::vector<double> correlations;     ///< Of each mode's two series. Positive.
  /// For MCA, how far each field's projection on its heterogeneous pattern is from its series, relative to
  /// that projection. For CCA, the largest residual among the PCs.
  std::vector<double> residuals;
  double squared_covariance = 0;        ///< The sum of the squares of all singular values.
  double squared_covariance_error = 0;  ///< Its standard error if it is an estimate, and otherwise 0.
  SurrogateTest test;

  SamplePairs pairs;
  CoupledSide left;
  CoupledSide right;

  [[nodiscard]] Index size() const { return std::ssize(singular_values); }
  [[nodiscard]] std::vector<double> squared_covariance_fractions() const {
    std::vector<double> fractions = singular_values;
    for (double& value : fractions) value = value * value / squared_covariance;
    return fractions;
  }

  /// Columns of a side's patterns: the field's regression on its own series,
  [[nodiscard]] Range homogeneous() const { return {0, size()}; }
  /// on the other field's series,
  [[nodiscard]] Range heterogeneous() const { return {size(), 2 * size()}; }
  /// and the adjoint patterns. MCA holds none, since each is the multiple of the heterogeneous one for which
  /// Σ w × adjoint × homogeneous = 1.
  [[nodiscard]] Range adjoint() const { return {2 * size(), left.patterns.cols()}; }
  [[nodiscard]] bool holds_adjoints() const { return !adjoint().empty(); }
};

}  // namespace eofkit::methods
