#pragma once

#include <vector>

#include "linalg/tall_matrix.hpp"

namespace eofkit::modes {

/// The result of an analysis of X (m points × n samples) with weights w, where diag(√w) X ≈ U diag(S) Vᵀ.
struct Modes {
  // The same on every rank.
  std::vector<double> singular_values;
  std::vector<double> residuals;
  std::vector<double> effective_samples;
  linalg::Dense right;      ///< V, n × k.
  double squared_norm = 0;  ///< ‖diag(√w) X‖².
  Index total_points = 0;

  // One entry or row for each of this rank's points.
  std::vector<Index> points;  ///< Numbers in the grid.
  std::vector<double> means;
  std::vector<double> weights;
  linalg::TallMatrix projections;  ///< X V.

  [[nodiscard]] Index size() const { return std::ssize(singular_values); }
  [[nodiscard]] double degrees_of_freedom() const { return real(right.rows() - 1); }
  [[nodiscard]] double total_variance() const { return squared_norm / degrees_of_freedom(); }
  [[nodiscard]] std::vector<double> eigenvalues() const;
  [[nodiscard]] std::vector<double> variance_fractions() const;
  [[nodiscard]] std::vector<double> eigenvalue_errors() const;
  /// V √(n − 1), row-major.
  [[nodiscard]] std::vector<double> pcs() const;
};

}  // namespace eofkit::modes
