#include "solve/dispatcher.hpp"

#include <cmath>

#include "core/text.hpp"

namespace eofkit::solve {
namespace {

/// What is kept of one problem.
struct SavedRun {
  Index locked = 0;
  Index count = 0;
  double tolerance = 0;
  Solver solver = Solver::automatic;  ///< Once it is solved.
  Outcome outcome;
  Interim interim;

  void serialize(auto& archive) { archive(locked, count, tolerance, solver, outcome, interim); }
};

}  // namespace

Dispatcher::Dispatcher(matrix::LinearOperator& op, double squared_norm, const SvdOptions& options,
                       Index spare_bytes, parallel::Progress& progress, std::string label)
    : op_(op),
      options_(options),
      progress_(progress),
      label_(std::move(label)),
      job_{.rows = op.rows(),
           .columns = op.columns() - op.stacking().added_columns,
           .value_size = op.value_size(),
           .ranks = op.comm().size(),
           .cores = op.comm().sum<Index>(op.pool().size()),
           .spare_bytes = op.comm().reduced(spare_bytes, parallel::Reduce::min),
           .streamed_bytes = op.streamed_bytes(),
           .has_float32_passes = op.has_float32_passes(),
           .keeps_progress = progress.is_on(),
           .stacking = op.stacking()},
      last_pass_(most_passes(options) - 1) {
  rate_processor(job_);
  op.comm().broadcast(job_);  // Processors may differ, and choices must not.
  // Only the order of the sum depends on the ranks.
  if (std::abs(progress.recall<double>(label_ + "norm").value_or(squared_norm) / squared_norm - 1) > 1e-11)
    forget_runs_from(0);
  progress.keep(label_ + "norm", squared_norm);
}

void Dispatcher::forget_runs_from(Index first) {
  while (progress_.forget(fmt::format("{}solve {}", label_, first))) ++first;
}

Job Dispatcher::job(Index locked, Index count) const {
  Job result = job_;
  result.locked = locked;
  result.count = count;
  return result;
}

Solver Dispatcher::choice(Index locked, Index count) const {
  Solver solver = choose_solver(options_.solver, job(locked, count));
  op_.comm().broadcast(solver);
  return solver;
}

bool Dispatcher::has_room_for_patterns(Index count) const {
  const Index columns = pattern_columns(job_.stacking, count);
  return finish_bytes(job(0, count)) + 8 * real(op_.local_rows() * columns) <= real(job_.spare_bytes);
}

void Dispatcher::require_room(Solver solver, const Job& shape) const {
  const double needed = std::max(estimate(solver, shape).bytes, finish_bytes(shape));
  if (needed <= real(shape.spare_bytes)) return;
  throw parallel::SharedError(input_error(
      "solving for {} needs {} on each rank, and only {} is left. Raise <memory>, use more nodes, or ask for "
      "fewer modes{}.",
      counted((shape.locked + shape.count) / shape.stacking.multiplicity(), "mode"), byte_size(needed),
      byte_size(real(shape.spare_bytes)), solver == Solver::gram ? phrase(" with <solver block>") : ""));
}

Problem Dispatcher::problem(const linalg::Dense& locked, double scale, Index count, double tolerance) {
  return {.op = op_,
          .locked = locked,
          .scale = scale,
          .count = count,
          .tolerance = tolerance,
          .last_pass = last_pass_,
          .seed = ++seed_,
          .may_round = job_.may_round && job_.has_float32_passes && locked.cols() == 0,
          .offer = [this](const std::function<Interim()>& /*none*/) { progress_.offer(); }};
}

Outcome Dispatcher::run(Problem problem) {
  const std::string name = fmt::format("{}solve {}", label_, runs_++);
  SavedRun run = progress_.recall<SavedRun>(name).value_or(SavedRun());
  if (run.locked != problem.locked.cols || run.count != problem.count ||
      (run.outcome.converged() && run.tolerance > problem.tolerance)) {
    run = {problem.locked.cols, problem.count};
    forget_runs_from(runs_ - 1);
  }
  if (!run.outcome.converged()) {
    run.interim.is_coarse = std::exchange(run.tolerance, problem.tolerance) > problem.tolerance;
    problem.resume = std::exchange(run.interim, {});
    problem.offer = [&](const std::function<Interim()>& interim) {
      progress_.offer([&] {
        run.interim = interim ? interim() : Interim();
        if (run.interim.pairs.vectors.cols() > 0) progress_.keep(name, run);
        run.interim = {};
      });
    };
    Solver solver = Solver::automatic;
    run.outcome = solve(problem, solver);
    run.solver = solver;
    progress_.keep(name, run);
    progress_.save();
  }
  if (used_ == Solver::automatic) used_ = run.solver;
  return std::move(run.outcome);
}

Outcome Dispatcher::solve(const Problem& problem, Solver& solver) const {
  require_passes(1, Outcome().shortfall);
  const Job shape = job(problem.locked.cols, problem.count);
  const Estimate gram = estimate(Solver::gram, shape);
  const bool gram_fits = gram.is_possible && gram.bytes <= real(shape.spare_bytes);
  solver = choice(problem.locked.cols, problem.count);

  require_room(solver, shape);

  Outcome outcome;
  if (solver == Solver::arpack) outcome = solve_by_arpack(problem);
  if (solver == Solver::randomized) outcome = solve_by_sketching(problem);
  if (solver == Solver::block) {
    const Index saved_block = problem.resume.block;
    const Index block =
        saved_block > 0 && has_room_for_block(shape, saved_block) ? saved_block : block_size(shape);
    BlockBudget budget{.block = block, .pass_seconds = pass_seconds(shape, block)};
    if (options_.solver == Solver::automatic && gram_fits) budget.alternative_seconds = gram.seconds;
    op_.comm().broadcast(budget);
    outcome = solve_by_block_krylov(problem, budget);
    if (!outcome.converged() && problem.has_passes_left())
      solver = Solver::gram;  // The spectrum is too flat.
  }
  if (solver == Solver::gram && op_.passes() + 4 <= last_pass_ &&
      op_.comm().from_root([&] { return rounds_gram(shape); }))
    outcome = solve_by_rounded_gram(problem);
  if (solver == Solver::gram && !outcome.converged()) {
    require_passes(shape.is_wide() ? 2 : 1, outcome.shortfall);
    outcome = solve_by_gram(problem);
  }
  if (!outcome.converged()) give_up(outcome.shortfall);
  return outcome;
}

void Dispatcher::require_passes(Index passes, double residual) const {
  if (op_.passes() + passes > last_pass_) give_up(residual);
}

void Dispatcher::give_up(double residual) const { throw out_of_passes(options_, residual); }

parallel::SharedError out_of_passes(const SvdOptions& options, double residual) {
  const std::string progress =
      std::isinf(residual) ? "it had no estimate of the residuals yet"
      : residual == 0      ? "it was still checking for repeated eigenvalues"
                           : fmt::format("the largest residual was about {:.1e} and the tolerance is {:g}",
                                         residual, options.tolerance);
  return parallel::SharedError(
      {ErrorKind::convergence,
       phrase("the solver did not converge with <max-passes {}>: {}. Raise that or <tol>.",
              most_passes(options), progress)});
}

}  // namespace eofkit::solve
