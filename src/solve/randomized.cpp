// Randomized block Krylov (Musco and Musco 2015): a wide random block and a fixed few passes. Keeping every
// block, and not only the last as power iteration does, gives more digits for the same passes.

#include "solve/krylov_basis.hpp"

namespace eofkit::solve {

Outcome solve_by_sketching(const Problem& problem) {
  const Index block = sketch_width(problem.count);
  KrylovBasis basis(problem, block, sketch_passes * block);
  while (!basis.is_full() && problem.has_passes_left()) {
    problem.offer([&] { return basis.interim(basis.size()); });
    basis.expand(linalg::Precision::float64);
  }
  return basis.extract(basis.ritz(std::min(problem.count + 1, basis.size())));
}

}  // namespace eofkit::solve
