#include "methods/bootstrap/leading_values.hpp"

#include "core/error.hpp"
#include "linalg/blas.hpp"
#include "linalg/factorise.hpp"

namespace eofkit::methods {

std::vector<double> leading_values(const BlockProduct& multiply, linalg::ConstView guess, double tolerance) {
  using linalg::Dense;
  using linalg::Op;
  constexpr Index most_steps = 1000;
  const Index count = guess.cols;
  const Index width = lanczos_width(count);
  Dense basis(guess.rows, 4 * width);
  Dense images(guess.rows, 4 * width);  // Of the basis.
  Dense next = linalg::random_matrix(guess.rows, width, 1);
  linalg::copy(guess, next.view().columns({0, count}));
  for (Index step = 0, size = 0; step < most_steps; ++step) {
    for (int round = 0; round < 2; ++round) {
      linalg::project_out(basis.view().columns({0, size}), next);
      linalg::orthonormalise(next);
    }
    linalg::copy(next, basis.view().columns({size, size + width}));
    linalg::copy(multiply(next), images.view().columns({size, size + width}));
    size += width;

    const linalg::View q = basis.view().columns({0, size});
    const linalg::View kq = images.view().columns({0, size});
    linalg::Eigenpairs ritz =
        linalg::leading_eigenpairs(linalg::inner_products(q, kq), std::min(size, 2 * width));
    // The next block is the residuals, K Q Y − Q Y Θ.
    const linalg::ConstView y = ritz.vectors.view().columns({0, width});
    linalg::gemm(1, q, Op::plain, y, Op::plain, 0, next);
    for (Index j = 0; j < width; ++j) linalg::scale(next.col(j), -ritz.values[j]);
    linalg::gemm(1, kq, Op::plain, y, Op::plain, 1, next);
    Index converged = 0;
    while (converged < count &&
           linalg::norm(next.col(converged)) <= tolerance * ritz.values[converged] + 1e-13 * ritz.values[0])
      ++converged;
    if (converged == count) {
      ritz.values.resize(count);
      return ritz.values;
    }
    if (size < basis.cols()) continue;
    linalg::multiply_in_place(q, ritz.vectors);
    linalg::multiply_in_place(kq, ritz.vectors);
    size = ritz.size();
  }
  throw Error(ErrorKind::convergence, "the eigenvalues of a resample did not converge");
}

}  // namespace eofkit::methods
