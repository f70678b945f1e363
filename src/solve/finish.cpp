#include "solve/finish.hpp"

#include "linalg/blas.hpp"
#include "linalg/distributed.hpp"
#include "linalg/tall_qr.hpp"
#include "solve/method.hpp"

namespace eofkit::solve {

void Factors::truncate(Index count) {
  singular_values.resize(count);
  right.resize_cols(count);
  projections.truncate(count);
  products.resize_cols(count);
  residuals.resize(count);
}

Factors finish(matrix::LinearOperator& op, linalg::Dense basis, const std::string& scratch) {
  const parallel::Communicator& comm = op.comm();
  const Index k = basis.cols();
  Factors factors{.right = std::move(basis),
                  .projections = comm.agree([&] { return linalg::TallMatrix(op.local_rows(), k, scratch); })};
  linalg::Dense& products = factors.products = op.local_product(factors.right, &factors.projections);
  comm.sum_to_root(products.storage());

  const linalg::Dense triangle = linalg::tall_triangle(comm, op.pool(), factors.projections, op.weights());
  const linalg::Eigenpairs rotation = comm.from_root([&] { return linalg::right_singular_pairs(triangle); });
  linalg::multiply_in_place(op.pool(), factors.right, rotation.vectors);
  linalg::multiply_in_place(comm, op.pool(), factors.projections, rotation.vectors);
  factors.singular_values = rotation.values;

  factors.residuals = comm.from_root([&] {
    linalg::multiply_in_place(op.pool(), products, rotation.vectors);
    std::vector<double> residuals;
    const double floor = residual_floor * rotation.values[0] * rotation.values[0];
    for (Index j = 0; j < k; ++j) {
      const double eigenvalue = rotation.values[j] * rotation.values[j];
      linalg::Dense difference(products.view().columns({j, j + 1}));
      linalg::add_multiple(-eigenvalue, factors.right.col(j), difference.col(0));
      residuals.push_back(linalg::norm(difference.col(0)) / std::max(eigenvalue, floor));
    }
    return residuals;
  });
  return factors;
}

}  // namespace eofkit::solve
