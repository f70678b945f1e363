#pragma once

#include "parallel/progress.hpp"
#include "solve/method.hpp"

namespace eofkit::solve {

inline constexpr Index default_max_passes = 100'000;

[[nodiscard]] constexpr Index most_passes(const SvdOptions& options) {
  return options.max_passes > 0 ? options.max_passes : default_max_passes;
}

/// The convergence error for a solve that has come to this residual: see `require_passes`.
[[nodiscard]] parallel::SharedError out_of_passes(const SvdOptions& options, double residual);

/// Runs the methods on behalf of the driver: picks one for each problem, seeds it, and keeps to the limit on
/// passes. It keeps each outcome for a restart, in which the driver poses the same problems again.
class Dispatcher {
 public:
  /// Collective. `spare_bytes` is this rank's free memory besides the matrix. Saved work is dropped if it was
  /// for a matrix of another norm. Its names start with `label`.
  Dispatcher(matrix::LinearOperator& op, double squared_norm, const SvdOptions& options, Index spare_bytes,
             parallel::Progress& progress, std::string label);

  [[nodiscard]] Solver choice(Index locked, Index count) const;
  /// The method that solved the first problem.
  [[nodiscard]] Solver used() const { return used_; }

  /// Keeps all later problems to float64.
  void stop_rounding() { job_.may_round = false; }

  [[nodiscard]] Problem problem(const linalg::Dense& locked, double scale, Index count, double tolerance);

  /// Collective. Throws a convergence error if the passes run out.
  [[nodiscard]] Outcome run(Problem problem);

  /// Throws a convergence error unless this many passes are left, besides one for the finish. `residual` is
  /// how far the solve has come: infinite if unknown, and 0 if only checks remain.
  void require_passes(Index passes, double residual) const;

  /// Whether this rank can hold its rows of so many patterns.
  [[nodiscard]] bool has_room_for_patterns(Index count) const;

 private:
  /// Collective. It sets the `solver` that gave the outcome.
  [[nodiscard]] Outcome solve(const Problem& problem, Solver& solver) const;
  void require_room(Solver solver, const Job& shape) const;
  void forget_runs_from(Index first);
  [[nodiscard]] Job job(Index locked, Index count) const;
  [[noreturn]] void give_up(double residual) const;

  matrix::LinearOperator& op_;
  SvdOptions options_;
  parallel::Progress& progress_;
  std::string label_;
  Index runs_ = 0;

  Job job_;
  Index last_pass_;
  std::uint64_t seed_ = 0;
  Solver used_ = Solver::automatic;
};

}  // namespace eofkit::solve
