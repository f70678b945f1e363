#include "solve/finish.hpp"

#include <cmath>
#include <numeric>

#include "linalg/blas.hpp"
#include "linalg/complex/complex_vectors.hpp"
#include "linalg/distributed.hpp"
#include "linalg/tall_qr.hpp"
#include "solve/method.hpp"

namespace eofkit::solve {

namespace {

linalg::Dense one_for_each_mode(const matrix::LinearOperator& op, linalg::Dense vectors) {
  return op.stacking().is_complex ? linalg::Dense(vectors.view().every(2)) : std::move(vectors);
}

Factors with_room(matrix::LinearOperator& op, linalg::Dense basis, const std::string& scratch) {
  const Index columns = op.stacking().projections(basis.cols());
  linalg::TallMatrix projections =
      op.comm().agree([&] { return linalg::TallMatrix(op.local_rows(), columns, scratch); });
  return {.right = one_for_each_mode(op, std::move(basis)), .projections = std::move(projections)};
}

/// Collective. Moves any means out of the projections.
void set_means_apart(matrix::LinearOperator& op, Factors& factors, const std::string& scratch) {
  if (!op.stacking().has_means) return;
  linalg::TallMatrix& all = factors.projections;
  const Range last = {all.cols() - op.stacking().copies, all.cols()};
  all.focus(last);
  op.comm().agree([&] {
    factors.means = linalg::TallMatrix(all.rows(), last.size(), scratch);
    all.read([&](Range rows, linalg::ConstView block) {
      factors.means.fill(rows, [&](Range part, linalg::View means) {
        linalg::copy(block.row_block({part.begin - rows.begin, part.end - rows.begin}), means);
      });
    });
  });
  all.focus({0, last.begin});
}

/// The paired singular vectors of a complex B, from the triangle of its real and imaginary parts. Those are
/// the first copy of its stack, and in the second they have changed places.
linalg::Eigenpairs complex_singular_pairs(linalg::Dense triangle) {
  linalg::Dense second(triangle.rows(), triangle.cols());
  for (Index j = 0; j < triangle.cols(); ++j)
    linalg::add_multiple(j % 2 == 0 ? 1 : -1, triangle.col(j ^ 1), second.col(j));
  linalg::absorb_rows(triangle, second);
  return linalg::in_pairs(linalg::right_singular_pairs(triangle));
}

void rotate_modes(matrix::LinearOperator& op, linalg::Dense& vectors, linalg::ConstView rotation) {
  if (op.stacking().is_complex) {
    vectors = linalg::times(linalg::paired(vectors), rotation.every(2));
  } else {
    linalg::multiply_in_place(op.pool(), vectors, rotation);
  }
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

/// Collective. The norms of the columns of diag(√w) B, over all copies.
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
  std::vector<double> of_modes;
  const Index copies = op.stacking().copies;
  for (auto first = norms.begin(); first != norms.end(); first += copies)
    of_modes.push_back(std::sqrt(std::reduce(first, first + copies)));
  return of_modes;
}

}  // namespace

void Factors::truncate(Index count) {
  projections.truncate(projections.cols() / size() * count);
  singular_values.resize(count);
  right.resize_cols(count);
  products.resize_cols(count);
  residuals.resize(count);
}

Factors finish(matrix::LinearOperator& op, linalg::Dense basis, const std::string& scratch) {
  const parallel::Communicator& comm = op.comm();
  Factors factors = with_room(op, std::move(basis), scratch);
  linalg::Dense& products = factors.products = op.local_product(factors.right, &factors.projections);
  comm.sum_to_root(products.storage());
  set_means_apart(op, factors, scratch);

  const matrix::Stacking stacking = op.stacking();
  const Index copies = stacking.copies / stacking.multiplicity();  // That a rotation keeps apart.
  const linalg::Dense triangle =
      linalg::tall_triangle(comm, op.pool(), factors.projections, op.weights(), copies);
  const linalg::Eigenpairs rotation = comm.from_root([&] {
    return stacking.is_complex ? complex_singular_pairs(triangle) : linalg::right_singular_pairs(triangle);
  });
  rotate_modes(op, factors.right, rotation.vectors);
  linalg::multiply_in_place(comm, op.pool(), factors.projections, rotation.vectors, copies);
  for (Index j = 0; j < rotation.size(); j += stacking.multiplicity())
    factors.singular_values.push_back(rotation.values[j]);

  factors.residuals = comm.from_root([&] {
    rotate_modes(op, products, rotation.vectors);
    return residuals_of(factors);
  });
  return factors;
}

Factors finish_eigenvectors(matrix::LinearOperator& op, linalg::Dense vectors, linalg::Dense products,
                            const std::string& scratch) {
  Factors factors = with_room(op, std::move(vectors), scratch);
  factors.products = one_for_each_mode(op, std::move(products));
  factors.products.resize_cols(factors.right.cols());
  op.project(factors.right, factors.projections);
  set_means_apart(op, factors, scratch);
  std::vector<double>& values = factors.singular_values = weighted_norms(op, factors.projections);
  // Rounding can put equal values out of order.
  std::inclusive_scan(values.begin(), values.end(), values.begin(),
                      [](double a, double b) { return std::min(a, b); });
  factors.residuals = op.comm().from_root([&] { return residuals_of(factors); });
  return factors;
}

}  // namespace eofkit::solve
