#include "solve/driver.hpp"

#include <cmath>

#include "core/text.hpp"
#include "linalg/blas.hpp"
#include "solve/method.hpp"
#include "solve/missed_copies.hpp"

namespace eofkit::solve {
namespace {

using linalg::Dense;
using linalg::Eigenpairs;

/// AᵀA holds an eigenvalue this far below its largest to about eight digits. Smaller ones are solved for
/// again, with the larger ones projected out of A before it is squared.
constexpr double trusted_ratio = 1e-8;

/// Singular values below this fraction of the largest are rounding errors of the values as held.
double existence_ratio(const matrix::Operator& op) { return op.source().value_size() == 4 ? 1e-6 : 1e-12; }

Solver method_for(Solver wanted, Index free_dimension, Index count) {
  const bool arpack_fits = arpack_basis_size(count) < free_dimension;
  if (wanted == Solver::automatic) wanted = free_dimension <= 256 ? Solver::gram : Solver::arpack;
  return wanted == Solver::arpack && !arpack_fits ? Solver::gram : wanted;
}

class Driver {
 public:
  Driver(matrix::Operator& op, const Facts& facts, const SvdOptions& options)
      : op_(op),
        facts_(facts),
        options_(options),
        count_(std::min({options.modes, op.rows(), op.columns() - (facts.centred ? 1 : 0)})),
        // One pass is kept for the finish.
        last_pass_(options.max_passes > 0 ? options.max_passes - 1 : 10000 + 100 * count_) {}

  [[nodiscard]] Solver method() const { return method_for(options_.solver, op_.columns(), count_); }

  Factors run() {
    // A method's estimates can be a little low. Each further attempt asks it for more.
    double worst = 0;
    for (const double margin : {0.4, 1e-2}) {
      tolerance_ = std::max(margin * options_.tolerance, 1e-15);
      Factors factors = finish(op_, leading_subspace());
      const double least = existence_ratio(op_) * factors.singular_values[0];
      factors.truncate(
          std::ranges::count_if(factors.singular_values, [&](double value) { return value >= least; }));
      worst = std::ranges::max(factors.residuals);
      if (worst <= options_.tolerance) return factors;
      if (op_.passes() >= last_pass_) give_up(worst);
    }
    throw parallel::SharedError(
        {ErrorKind::convergence,
         fmt::format("rounding errors keep the largest residual at {:.1e}, above the tolerance of "
                     "{:g}. Raise --tol.",
                     worst, options_.tolerance)});
  }

 private:
  [[noreturn]] void give_up(double residual) const {
    const std::string progress =
        std::isinf(residual) ? "it had no estimate of the residuals yet"
        : residual == 0      ? "it was still checking for repeated eigenvalues"
                             : fmt::format("the largest residual was about {:.1e} and the tolerance is {:g}",
                                           residual, options_.tolerance);
    throw parallel::SharedError(
        {ErrorKind::convergence, fmt::format("the solver did not converge within {} passes: {}. Raise "
                                             "--max-passes or --tol.",
                                             last_pass_ + 1, progress)});
  }

  Problem problem_for(const Dense& locked, double scale, Index count) {
    return {.op = op_,
            .locked = locked,
            .scale = scale,
            .count = count,
            .tolerance = tolerance_,
            .last_pass = last_pass_,
            .seed = ++seed_};
  }

  Outcome run_method(const Problem& problem) const {
    if (!problem.has_passes_left()) give_up(Outcome().shortfall);
    const Solver solver = method_for(method(), problem.free_dimension(), problem.count);
    Outcome outcome = solver == Solver::arpack ? solve_by_arpack(problem) : solve_by_gram(problem);
    if (!outcome.converged()) give_up(outcome.shortfall);
    return outcome;
  }

  /// Rank 0 orthonormalises, so that every rank has the same bits.
  [[nodiscard]] Dense joined(Dense basis, linalg::ConstView more) const {
    return op_.comm().from_root([&] {
      basis.append(more);
      linalg::orthonormalise(basis);
      return std::move(basis);
    });
  }

  /// An orthonormal basis of the leading right singular vectors. Each stage resolves eight more orders of
  /// magnitude of the eigenvalues; real data needs one.
  Dense leading_subspace() {
    Dense basis(op_.columns(), 0);
    double remaining = facts_.squared_norm;
    double largest = 0;
    while (true) {
      const Eigenpairs pairs = solve_stage(basis, remaining);
      largest = std::max(largest, pairs.values[0] * remaining);
      const Index trusted = std::ranges::count_if(
          pairs.values, [&](double value) { return value >= trusted_ratio * pairs.values[0]; });
      if (trusted == pairs.size() || trusted == 0) return joined(std::move(basis), pairs.vectors);

      // One more product clears these vectors of the small modes, down to rounding, before they are locked.
      if (op_.passes() + 2 > last_pass_) give_up(Outcome().shortfall);
      const Dense clear_of_basis = joined(basis, pairs.vectors.view().columns({0, trusted}));
      const Dense products =
          op_.product(clear_of_basis.view().columns({basis.cols(), clear_of_basis.cols()}));
      basis = joined(std::move(basis), products);
      remaining = op_.squared_norm(basis);
      if (remaining < std::pow(existence_ratio(op_), 2) * largest) return basis;
    }
  }

  /// The leading eigenpairs outside `locked`, with every copy of those that are repeated.
  Eigenpairs solve_stage(const Dense& locked, double scale) {
    const Index count = count_ - locked.cols();
    Outcome outcome = run_method(problem_for(locked, scale, count));
    Eigenpairs& pairs = outcome.pairs;
    while (locked.cols() + count < op_.columns()) {
      const double margin = std::max(10 * tolerance_, 1e-12);
      const double ceiling = std::max(pairs.values.back(), trusted_ratio * pairs.values[0]) +
                             margin * std::max(pairs.values.back(), residual_floor * pairs.values[0]);
      const Suspect suspect =
          smallest_suspect(pairs.values, outcome.sure_multiplicity, ceiling, std::sqrt(margin));
      if (suspect.value == 0) break;

      const Dense found = joined(locked, pairs.vectors);
      const Verdict verdict = search_for_copies(problem_for(found, scale, 1), suspect);
      if (verdict == Verdict::out_of_passes) give_up(0);
      if (verdict == Verdict::nothing_missed) break;
      const Outcome more =
          run_method(problem_for(found, scale, std::min(ceil_div(count, 2), op_.columns() - found.cols())));
      if (more.pairs.values[0] <= ceiling) break;
      pairs = best_within(joined(found, more.pairs.vectors), locked.cols(), scale, count);
    }
    return std::move(pairs);
  }

  /// The Rayleigh-Ritz pairs in the span of the columns of `basis` from `first` on.
  Eigenpairs best_within(const Dense& basis, Index first, double scale, Index count) {
    if (op_.passes() >= last_pass_) give_up(0);
    const linalg::ConstView span = basis.view().columns({first, basis.cols()});
    const Dense products = op_.product(span);
    return op_.comm().from_root([&] {
      Dense small = linalg::inner_products(span, products);
      linalg::scale(small.storage(), 1 / scale);
      Eigenpairs pairs = linalg::leading_eigenpairs(std::move(small), count);
      pairs.vectors = linalg::times(span, pairs.vectors);
      return pairs;
    });
  }

  matrix::Operator& op_;
  Facts facts_;
  SvdOptions options_;
  Index count_;
  Index last_pass_;
  double tolerance_ = 0;
  std::uint64_t seed_ = 0;
};

}  // namespace

void check_options(const SvdOptions& options) {
  if (options.modes < 1) throw input_error("--modes must be at least 1, not {}.", options.modes);
  if (!(options.tolerance > 0 && options.tolerance < 1))
    throw input_error("--tol must be above 0 and below 1, not {:g}.", options.tolerance);
  if (options.max_passes < 0)
    throw input_error("--max-passes cannot be negative, as {} is.", options.max_passes);
  if (options.threads < 0 || options.threads > 1024)
    throw input_error("--threads must be from 0 (automatic) to 1024, not {}.", options.threads);
}

Solution decompose(matrix::Operator& op, const Facts& facts, const SvdOptions& options, Journal& journal) {
  Driver driver(op, facts, options);
  if (options.solver != Solver::automatic && driver.method() != options.solver) {
    journal.notice(
        fmt::format("With only {} for these modes there is no room to iterate, so the Gram matrix was used.",
                    counted(op.columns(), "sample")));
  }
  Solution solution{driver.run(), driver.method()};
  if (options.modes != all_modes && solution.factors.size() < options.modes) {
    journal.notice(fmt::format("The data has only {}, and not the {} asked for.",
                               counted(solution.factors.size(), "mode"), options.modes));
  }
  return solution;
}

}  // namespace eofkit::solve
