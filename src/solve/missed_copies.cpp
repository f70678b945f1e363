#include "solve/missed_copies.hpp"

#include <cmath>

#include "linalg/blas.hpp"
#include "solve/root_driven.hpp"

namespace eofkit::solve {
namespace {

constexpr double accepted_risk = 1e-5;

Verdict run_lanczos(const Problem& problem, Suspect suspect, const Product& multiply) {
  const Index n = problem.op.columns();
  linalg::Dense current = linalg::random_matrix(n, 1, problem.seed);
  linalg::project_out(problem.locked, current);
  linalg::scale(current.col(0), 1 / linalg::norm(current.col(0)));
  linalg::Dense previous(n, 1);
  linalg::Dense next(n, 1);

  // The pivots of λI − T, for the tridiagonal T, are the ratios of successive values of det(λI − T). At the
  // ceiling a negative one shows a Ritz value above it. At the suspect their product gives p(λ).
  double ceiling_pivot = 1;
  double suspect_pivot = 1;
  double polynomial = 1;
  double beta = 0;
  while (problem.has_passes_left()) {
    multiply(current.col(0), next.col(0));
    linalg::add_multiple(-beta, previous.col(0), next.col(0));
    const double alpha = linalg::dot(current.col(0), next.col(0));
    linalg::add_multiple(-alpha, current.col(0), next.col(0));
    ceiling_pivot = suspect.ceiling - alpha - beta * beta / ceiling_pivot;
    suspect_pivot = suspect.value - alpha - beta * beta / suspect_pivot;
    if (ceiling_pivot <= 0) return Verdict::something_missed;

    beta = linalg::norm(next.col(0));
    if (polynomial * suspect_pivot >= beta * std::sqrt(real(n)) / accepted_risk)
      return Verdict::nothing_missed;
    polynomial *= suspect_pivot / beta;
    linalg::scale(next.col(0), 1 / beta);
    std::swap(previous, current);
    std::swap(current, next);
  }
  return Verdict::out_of_passes;
}

}  // namespace

Suspect smallest_suspect(std::span<const double> descending, Index multiplicity, double ceiling,
                         double margin) {
  Suspect suspect{.ceiling = ceiling};
  for (Index last = multiplicity - 1; last < std::ssize(descending) && descending[last] > ceiling; ++last) {
    if (descending[last - multiplicity + 1] - descending[last] <= margin * descending[last])
      suspect.value = descending[last];
  }
  return suspect;
}

Verdict search_for_copies(const Problem& problem, Suspect suspect) {
  Verdict verdict = Verdict::nothing_missed;
  run_on_root(problem, [&](const Product& multiply) { verdict = run_lanczos(problem, suspect, multiply); });
  problem.op.comm().broadcast(verdict);
  return verdict;
}

}  // namespace eofkit::solve
