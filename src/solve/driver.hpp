// What every method shares: scaling, small and repeated eigenvalues, the final SVD and the true residuals.
#pragma once

#include "core/journal.hpp"
#include "eofkit/svd.hpp"
#include "parallel/progress.hpp"
#include "solve/finish.hpp"
#include "solve/method.hpp"

namespace eofkit::solve {

/// Throws an input error for options that make no sense. Not collective.
void check_options(const SvdOptions& options);

inline constexpr Index default_modes = 10;

/// The limit on the number of modes that the options set.
[[nodiscard]] Index most_modes(const SvdOptions& options);
/// How many the search starts with. With a goal for the variance, more may follow.
[[nodiscard]] Index first_modes(const SvdOptions& options);

/// The convergence error for a computed residual that further passes do not lower.
[[nodiscard]] parallel::SharedError held_by_rounding(const SvdOptions& options, double residual);

/// What the caller knows about A.
struct Facts {
  double squared_norm = 0;  ///< ‖A‖², positive.
  bool centred = false;     ///< Rows sum to zero, so the rank is below n.
  Index spare_bytes = 0;    ///< The memory that this rank has left beside it.
  std::string
      scratch;  ///< A folder for the patterns if they do not fit in that. Without one they are held anyway.
  bool may_round = true;  ///< Whether float32 may be used, at the price of more passes.
  /// If set, says whether this much knowledge of the next mode will do. Its value is a squared singular
  /// value.
  std::function<bool(const Factors&, const NextPair&)> knows_enough;
  std::string label;  ///< Tells its saved work from that of other matrices in the same run.
  /// If set, one mode more is solved for. This says whether the last of some eigenpairs must stay with the
  /// one before.
  std::function<bool(const linalg::Eigenpairs&)> ends_in_pair;
};

/// Sums of squares outside this range would lose digits to underflow, or overflow, in the products.
[[nodiscard]] constexpr bool is_workable(double squared_norm) {
  return squared_norm > 1e-250 && squared_norm < 1e250;
}

struct Solution {
  Factors factors;
  Solver solver = Solver::automatic;  ///< The method that ran.
  NextPair next;                      ///< If the facts ask about it. Its value is 0 if there is none.
  bool completes_pair = false;        ///< Whether the last mode is one more than was asked for.
};

/// Collective. Returns fewer modes than were asked for if the matrix has no more. Throws a convergence error
/// unless every residual meets the tolerance, or the method is `randomized`. The modes of a complex operator
/// are complex ones, whose squared singular values add up to half its squared norm.
[[nodiscard]] Solution decompose(matrix::LinearOperator& op, const Facts& facts, const SvdOptions& options,
                                 parallel::Progress& progress, Journal& journal);

}  // namespace eofkit::solve
