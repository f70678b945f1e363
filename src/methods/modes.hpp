#pragma once

#include <vector>

#include "linalg/tall_matrix.hpp"
#include "parallel/thread_pool.hpp"

namespace eofkit::methods {

/// This rank's points of one variable, with an entry or a row for each.
struct Part {
  Index first_row = 0;        ///< Among this rank's rows of all variables.
  std::vector<Index> points;  ///< Numbers in the grid.
  std::vector<double> means;
  std::vector<double> weights;
  linalg::TallMatrix terms;  ///< The climatology's coefficients, the trend and the scale, as far as used.
  /// For correlations: the mean of each row of X, and the norm of the row about that.
  std::vector<double> row_means;
  std::vector<double> row_norms;
};

/// What North's rule says of the modes before any rotation.
struct Spectrum {
  std::vector<double> eigenvalues;
  std::vector<double> residuals;
  std::vector<double> effective_samples;
  std::vector<double> errors;
  std::vector<bool> separated;
};

/// The result of an analysis of X (m points × n samples) with weights w, where X ≈ P Vᵀ. Without rotation,
/// P = X V and diag(√w) X ≈ U diag(S) Vᵀ.
struct Modes {
  // The same on every rank.
  std::vector<double> singular_values;  ///< S: the norms of the columns of diag(√w) P.
  linalg::Dense right;                  ///< V, n × k, with columns of unit norm.
  linalg::Dense rotation;               ///< T, where P is the unrotated one times T. Empty for none.
  Spectrum spectrum;
  double squared_norm = 0;  ///< ‖diag(√w) X‖².
  Index total_points = 0;

  std::vector<Part> parts;
  linalg::TallMatrix projections;  ///< This rank's rows of P.

  [[nodiscard]] Index size() const { return std::ssize(singular_values); }
  [[nodiscard]] bool is_rotated() const { return rotation.cols() > 0; }
  [[nodiscard]] double degrees_of_freedom() const { return real(right.rows() - 1); }
  [[nodiscard]] double total_variance() const { return squared_norm / degrees_of_freedom(); }
  [[nodiscard]] std::vector<double> eigenvalues() const;
  [[nodiscard]] std::vector<double> variance_fractions() const;
  /// V √(n − 1), row-major.
  [[nodiscard]] std::vector<double> pcs() const;
  /// Changes the signs of the modes whose flags are set. It can throw if P is in a file.
  void flip(parallel::ThreadPool& pool, const std::vector<bool>& flips);
};

}  // namespace eofkit::methods
