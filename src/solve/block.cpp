// Restarted block Krylov. Several vectors cost little more than one in a pass over memory, and converge in
// far fewer passes.

#include <cmath>
#include <limits>
#include <numeric>
#include <optional>

#include "solve/krylov_basis.hpp"

namespace eofkit::solve {
namespace {

/// The passes still needed, by Chebyshev's rate for the gap between the last wanted value and the one a block
/// further on. Early Ritz values overstate that gap, so this errs on the low side.
double passes_to_go(const Problem& problem, const KrylovBasis::Ritz& ritz, Index block) {
  const std::vector<double>& values = ritz.pairs.values;
  const double beyond = values[std::min(problem.count + 2 * block, ritz.pairs.size()) - 1];
  if (!(beyond > residual_floor * values[0])) return 0;
  return std::log(ritz.residual / problem.tolerance) /
         std::acosh(2 * values[problem.count - 1] / beyond - 1 + 1e-12);
}

/// The residual that float32 would add if the passes from here on used it. Rounding the sums leaves an error
/// that averages out over the rows, and rounding the vectors one that averages out over the modes that are
/// left. Those passes count only as much as they still turn the modes, which is about their residual over
/// their gap. The constants are measured on smooth fields, and the driver checks the result in float64.
double rounding_error(const Problem& problem, const KrylovBasis::Ritz& ritz, Index block) {
  const std::vector<double>& values = ritz.pairs.values;  // Of a trace of 1.
  const double smallest = values[problem.count - 1];
  if (!problem.may_round || !(smallest > 0) || problem.scale < 1e-40 || problem.scale > 1e40) return HUGE_VAL;
  const double left = std::max(0.0, 1 - std::reduce(values.begin(), values.begin() + problem.count));
  const double rows = real(problem.op.rows() * problem.op.stacking().copies);
  const double error =
      std::hypot(1.3e-7 / std::sqrt(smallest * rows),
                 2e-8 * std::sqrt(std::min(1.0, left / (smallest * real(problem.op.columns())))));
  // Over a block. Early values below the wanted ones are too low, so the fall above those bounds it.
  const double gap = 1 - std::max(values[std::min(problem.count + block, ritz.pairs.size()) - 1] / smallest,
                                  problem.count > block ? smallest / values[problem.count - 1 - block] : 0);
  const bool knows_gap = ritz.pairs.size() >= problem.count + 2 * block && gap > 0;
  return error * (knows_gap ? std::min(1.0, 3 * ritz.residual / gap) : 1);
}

/// Empty if the space is kept from the tolerance by the rounding errors of float32 passes, or by saved
/// vectors of values that have changed since.
std::optional<Outcome> iterate(const Problem& problem, const BlockBudget& budget) {
  const Index block = budget.block;
  const Index capacity = std::min(block_capacity(problem.count, block), problem.free_dimension() - block);
  const Index kept_at_restart = std::min(problem.count + (capacity - problem.count) / 3, capacity - block);
  KrylovBasis basis(problem, block, capacity);

  Outcome outcome;
  Index unchecked = 0;
  bool has_stalled = false;
  const bool is_resumed = basis.size() > 0;
  bool has_rounded = is_resumed;  // As the run that saved it may have.
  const Index first_pass = problem.op.passes();
  Index halved_at = first_pass;
  double halved_to = std::numeric_limits<double>::infinity();
  linalg::Precision precision = linalg::Precision::float64;
  double target =
      problem.tolerance;  // For the residuals in the space. Those of rounding add to them in squares.
  while (problem.has_passes_left()) {
    problem.offer([&] { return basis.interim(kept_at_restart); });
    basis.expand(precision);
    has_rounded |= precision == linalg::Precision::float32;
    // The small eigenproblem runs on one rank. It waits until the passes since the last have cost five times
    // more.
    const bool is_due =
        real(++unchecked) * budget.pass_seconds >= 5 * small_eigenproblem_seconds(basis.size());
    if (basis.size() < problem.count || !(is_due || basis.is_full() || !problem.has_passes_left())) continue;
    unchecked = 0;

    const KrylovBasis::Ritz ritz =
        basis.ritz(basis.is_full() ? kept_at_restart : std::min(basis.size(), problem.count + 2 * block));
    if (ritz.residual <= target) {
      outcome = basis.extract(ritz);
      outcome.sure_multiplicity = block;
      break;
    }
    // Rounding errors can hold the residuals just above the tolerance for ever.
    has_stalled |= precision == linalg::Precision::float32 && ritz.residual < std::sqrt(problem.tolerance) &&
                   ritz.residual > 0.8 * outcome.shortfall;
    outcome.shortfall = ritz.residual;
    if (ritz.residual < halved_to / 2) {
      halved_to = ritz.residual;
      halved_at = problem.op.passes();
    }
    const bool is_near = ritz.residual < 1e-6;
    if ((is_near ? has_rounded : is_resumed) &&
        problem.op.passes() - halved_at > std::max<Index>(is_near ? 30 : 100, halved_at - first_pass))
      return std::nullopt;

    bool is_too_slow =
        passes_to_go(problem, ritz, block) * budget.pass_seconds > budget.alternative_seconds &&
        basis.size() >= problem.count + 2 * block;
    problem.op.comm().broadcast(is_too_slow);
    if (is_too_slow) break;
    if (const double share = rounding_error(problem, ritz, block) / problem.tolerance;
        share < 0.9 && precision == linalg::Precision::float64 && !has_stalled) {
      precision = linalg::Precision::float32;
      target = problem.tolerance * std::sqrt(1 - share * share);
    }
    if (has_stalled) precision = linalg::Precision::float64;
    if (basis.is_full()) basis.restart(ritz);
  }
  return outcome;
}

}  // namespace

Outcome solve_by_block_krylov(const Problem& problem, const BlockBudget& budget) {
  if (std::optional<Outcome> outcome = iterate(problem, budget)) return std::move(*outcome);
  Problem exact = problem;
  exact.may_round = false;
  exact.resume = {};
  return iterate(exact, budget).value_or(Outcome());
}

}  // namespace eofkit::solve
