#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <vector>

#include "linalg/tall_matrix.hpp"
#include "methods/mode_form.hpp"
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

/// Where the central eigenvalues of a bootstrap's resamples lie.
struct Intervals {
  static constexpr std::array shares = {0.025, 0.975};

  std::vector<double> lower;  ///< For each mode. NaN for one that is too small beside the first.
  std::vector<double> upper;
  Index resamples = 0;  ///< 0 if there was no bootstrap.
  Index block = 0;
  std::uint64_t seed = 0;
  Index pcs = 0;              ///< If not 0, the resamples were of so many PCs.
  Index exact_resamples = 0;  ///< Those that were solved again on all the data, to correct for that.
  double largest_shift = 0;   ///< By that correction, as a share of the interval's width.

  /// Modes × 2.
  [[nodiscard]] std::vector<double> row_major() const;
  void serialize(auto& archive) {
    archive(lower, upper, resamples, block, seed, pcs, exact_resamples, largest_shift);
  }
};

/// What North's rule and any bootstrap say of the modes before any rotation.
struct Spectrum {
  std::vector<double> eigenvalues;
  std::vector<double> residuals;
  std::vector<double> effective_samples;
  std::vector<double> errors;
  std::vector<bool> separated;
  Intervals intervals;
};

/// What extended EOFs have besides.
struct Windows {
  std::vector<Index> starts;  ///< For each row of V, the sample at which its window starts. Ascending.
  std::vector<Index> pairs;   ///< For each mode, its partner in an oscillation, counted from 1, or else 0.
  /// This rank's rows of the mean of X over each copy, with a column for each lag.
  linalg::TallMatrix means;
};

/// What modes that are combinations of leading EOFs have besides. `Modes::projections` is then some basis B
/// of those EOFs, and the maps are worked out as they are written. The same on every rank.
struct Combinations {
  linalg::Dense patterns;  ///< P = B × this.
  /// The adjoint patterns are B × this: the series V √(n − 1) is Σ w × adjoint × X, with no conjugate.
  linalg::Dense adjoints;

  // Of POPs. Times are in steps.
  std::vector<std::complex<double>> multipliers;
  std::vector<double> periods;
  std::vector<double> e_folding_times;

  // Of LFCA.
  std::vector<double> ratios;
  linalg::Dense filtered;  ///< The low-passed V √(n − 1).
};

/// The result of an analysis of X (m points × n samples) with weights w, where X ≈ P Vᵀ. For plain EOFs,
/// P = X V and diag(√w) X ≈ U diag(S) Vᵀ. For complex modes X ≈ Re P Vᵀ, with no conjugate. A mode has the
/// columns in P and V that its form says, and norms are of all those together.
struct Modes {
  // The same on every rank.
  ModeForm form;
  std::vector<double> singular_values;  ///< S: the norms of the columns of diag(√w) P.
  linalg::Dense right;                  ///< V, n × k, with columns of unit norm.
  linalg::Dense rotation;               ///< T, where P is the unrotated one times T. Empty for none.
  Spectrum spectrum;                    ///< Empty for combinations.
  double squared_norm = 0;              ///< ‖diag(√w) X‖².
  Index total_points = 0;

  std::vector<Part> parts;
  linalg::TallMatrix projections;  ///< This rank's rows of P.
  Windows windows;
  Combinations combinations;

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
