// The Gram matrix in float32, in half the time, and polished against A in float64 where that is needed.

#include "linalg/blas.hpp"
#include "solve/method.hpp"

namespace eofkit::solve {
namespace {

using linalg::ConstView;
using linalg::Dense;
using linalg::Eigenpairs;
using linalg::Op;

/// G V − V Λ for some of the pairs, on rank 0, with G applied in float64.
Dense true_residuals(const Problem& problem, const Eigenpairs& pairs, Range which) {
  Dense residuals = problem.op.local_product(pairs.vectors.view().columns(which));
  problem.op.comm().sum_to_root(residuals.storage());
  linalg::scale(residuals.storage(), 1 / problem.scale);
  for (Index j = which.begin; j < which.end; ++j)
    linalg::add_multiple(-pairs.values[j], pairs.vectors.col(j), residuals.col(j - which.begin));
  return residuals;
}

/// Adds R Vᵀ + V Rᵀ − V Vᵀ R Vᵀ, which makes the matrix exact on V. What is left of its error acts only on
/// the small change in the vectors, so their residuals are about squared.
void make_exact_on(ConstView v, Dense residuals, linalg::View gram) {
  linalg::gemm(1, residuals, Op::plain, v, Op::transposed, 1, gram);
  linalg::project_out(v, residuals);
  linalg::gemm(1, v, Op::plain, residuals, Op::transposed, 1, gram);
}

}  // namespace

Outcome solve_by_rounded_gram(const Problem& problem) {
  require(problem.locked.cols == 0, "no locked vectors");
  const parallel::Communicator& comm = problem.op.comm();
  Dense gram = comm.agree([&] { return problem.op.local_rounded_gram(problem.scale); });
  comm.sum_to_root(gram.storage());
  const Index guarded = polished_vectors(problem.count);
  Eigenpairs pairs = comm.from_root([&] { return linalg::leading_eigenpairs(gram, guarded); });

  // The error is about the same in every direction, so it weighs most on the smallest mode.
  const Dense last = true_residuals(problem, pairs, {problem.count - 1, problem.count});
  const double error = comm.from_root(
      [&] { return linalg::norm(last.col(0)) / std::max(pairs.values[problem.count - 1], 1e-300); });
  constexpr double scatter = 1.25;  // Of the other modes' errors about it.
  if (scatter * error <= problem.tolerance) return Outcome::of(std::move(pairs), problem.count, error);
  if (100 * error * error > problem.tolerance) return {};

  const Dense residuals = true_residuals(problem, pairs, {0, guarded});
  pairs = comm.from_root([&] {
    make_exact_on(pairs.vectors, residuals, gram);
    return linalg::leading_eigenpairs(std::move(gram), std::min(guarded, problem.count + 1));
  });
  return Outcome::of(std::move(pairs), problem.count, problem.tolerance);
}

}  // namespace eofkit::solve
