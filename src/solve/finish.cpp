#include "solve/finish.hpp"

#include <cmath>
#include <numeric>

#include "linalg/blas.hpp"
#include "linalg/distributed.hpp"
#include "linalg/tall_qr.hpp"
#include "solve/method.hpp"

namespace eofkit::solve {

namespace {

Factors with_room(matrix::LinearOperator& op, linalg::Dense right, const std::string& scratch) {
  const Index k = right.cols();
  linalg::TallMatrix projections =
      op.comm().agree([&] { return linalg::TallMatrix(op.local_rows(), k, scratch); });
  return {.right = std::move(right), .projections = std::move(projections)};
}

/// On rank 0.
std::vector<double> residuals_of(const Factors& factors) {
  std::vector<double> residuals;
  const double floor = residual_floor * factors.singular_values[0] * factors.singular_values[0];
  for (Index j = 0; j < factors.size(); ++j) {
    const double eigenvalue = factors.singular_values[j] * factors.singular_values[j];
    linalg::Dense difference(factors.products.view().columns({j, j + 1}));
    linalg::add_multiple(-eigenvalue, factors.right.view().col(j), difference.col(0));
    residuals.push_back(linalg::norm(difference.col(0)) / std::max(eigenvalue, floor));
  }
  return residuals;
}

/// Collective. The norms of the columns of diag(√w) B.
std::vector<double> weighted_norms(matrix::LinearOperator& op, const linalg::TallMatrix& projections) {
  constexpr Index run = 256;  // Short sums keep the rounding errors small.
  std::vector<double> norms(projections.cols());
  const auto add_columns = [&](std::span<const double> weights, linalg::ConstView block, Range columns) {
    for (Index j = columns.begin; j < columns.end; ++j) {
      for (Index first = 0; first < block.rows; first += run) {
        double sum = 0;
#pragma omp simd simdlen(8) reduction(+ : sum)
        for (Index i = first; i < std::min(block.rows, first + run); ++i)
          sum += weights[i] * block(i, j) * block(i, j);
        norms[j] += sum;
      }
    }
  };
  op.comm().agree([&] {
    projections.read([&](Range rows, linalg::ConstView block) {
      op.pool().share(block.cols, [&](Range columns, int /*worker*/) {
        add_columns(op.weights().subspan(rows.begin), block, columns);
      });
    });
  });
  op.comm().sum_to_root(norms);
  op.comm().broadcast(norms);
  for (double& norm : norms) norm = std::sqrt(norm);
  return norms;
}

}  // namespace

void Factors::truncate(Index count) {
  singular_values.resize(count);
  right.resize_cols(count);
  projections.truncate(count);
  products.resize_cols(count);
  residuals.resize(count);
}

Factors finish(matrix::LinearOperator& op, linalg::Dense basis, const std::string& scratch) {
  const parallel::Communicator& comm = op.comm();
  Factors factors = with_room(op, std::move(basis), scratch);
  linalg::Dense& products = factors.products = op.local_product(factors.right, &factors.projections);
  comm.sum_to_root(products.storage());

  const linalg::Dense triangle = linalg::tall_triangle(comm, op.pool(), factors.projections, op.weights());
  const linalg::Eigenpairs rotation = comm.from_root([&] { return linalg::right_singular_pairs(triangle); });
  linalg::multiply_in_place(op.pool(), factors.right, rotation.vectors);
  linalg::multiply_in_place(comm, op.pool(), factors.projections, rotation.vectors);
  factors.singular_values = rotation.values;

  factors.residuals = comm.from_root([&] {
    linalg::multiply_in_place(op.pool(), products, rotation.vectors);
    return residuals_of(factors);
  });
  return factors;
}

Factors finish_eigenvectors(matrix::LinearOperator& op, linalg::Dense vectors, linalg::Dense products,
                            const std::string& scratch) {
  Factors factors = with_room(op, std::move(vectors), scratch);
  factors.products = std::move(products);
  factors.products.resize_cols(factors.right.cols());
  op.project(factors.right, factors.projections);
  std::vector<double>& values = factors.singular_values = weighted_norms(op, factors.projections);
  // Rounding can put equal values out of order.
  std::inclusive_scan(values.begin(), values.end(), values.begin(),
                      [](double a, double b) { return std::min(a, b); });
  factors.residuals = op.comm().from_root([&] { return residuals_of(factors); });
  return factors;
}

}  // namespace eofkit::solve
