// A Krylov space grown from b vectors holds at most b copies of a repeated eigenvalue, and every residual can
// be small although copies are missing. Travelling waves give such pairs.
#pragma once

#include "solve/method.hpp"

namespace eofkit::solve {

/// A missed copy of `value` would displace a result. Anything up to `ceiling` would not.
struct Suspect {
  double value = 0;
  double ceiling = 0;
};

/// The smallest eigenvalue above `ceiling` that was found `multiplicity` times or more, to within `margin`.
/// Its value is 0 if there is none.
[[nodiscard]] Suspect smallest_suspect(std::span<const double> descending, Index multiplicity, double ceiling,
                                       double margin);

enum class Verdict : std::uint8_t { nothing_missed, something_missed, out_of_passes };

/// Collective. Whether G has an eigenvalue above the ceiling, with all vectors found so far locked.
///
/// Lanczos steps from a new random vector v give unit vectors p(G) v, so v's component along an eigenvalue λ
/// is at most 1 / p(λ). The steps stop when a Ritz value passes the ceiling, or when that bound at the
/// suspect is so small that a random vector would meet it once in 100,000 times. No convergence is needed, so
/// this takes far fewer passes than solving again.
[[nodiscard]] Verdict search_for_copies(const Problem& problem, Suspect suspect);

}  // namespace eofkit::solve
