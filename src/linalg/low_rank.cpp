#include "linalg/low_rank.hpp"

#include <cmath>

#include "linalg/blas.hpp"
#include "linalg/factorise.hpp"
#include "linalg/fortran.hpp"

namespace eofkit::linalg {
namespace {

Triplets all_triplets(Dense matrix) {
  const Index order = std::min(matrix.rows(), matrix.cols());
  Triplets found{std::vector<double>(order), Dense(matrix.rows(), order), Dense(order, matrix.cols())};
  std::vector<double> work(4 * order * order + 7 * order + 64 * (matrix.rows() + matrix.cols()));
  std::vector<int> integers(8 * order);
  int info = 0;
  dgesdd_("S", Int(matrix.rows()), Int(matrix.cols()), matrix.view().data, Int(matrix.view().stride),
          found.values.data(), found.left.view().data, Int(found.left.view().stride), found.right.view().data,
          Int(found.right.view().stride), work.data(), Int(std::ssize(work)), integers.data(), &info, 1);
  check_info(info, "dgesdd");
  matrix = Dense();
  found.right = transposed(found.right);
  return found;
}

/// The lower triangle of M Mᵀ.
Dense gram_of_rows(ConstView matrix) {
  Dense gram(matrix.rows, matrix.rows);
  add_outer_products(matrix, gram);
  return gram;
}

}  // namespace

Triplets leading_triplets(ConstView matrix, Index count) {
  if (matrix.rows > matrix.cols) {
    Triplets found = leading_triplets(transposed(matrix), count);
    std::swap(found.left, found.right);
    return found;
  }
  count = std::min(count, matrix.rows);
  if (count == 0) return {{}, Dense(matrix.rows, 0), Dense(matrix.cols, 0)};
  // A few eigenvectors of M Mᵀ take a tenth of the time, and span the left vectors to twelve digits if their
  // values are within four orders of magnitude.
  if (are_few_eigenvectors(count, matrix.rows)) {
    const Eigenpairs pairs = leading_eigenpairs(gram_of_rows(matrix), count);
    if (pairs.values.back() > 1e-4 * pairs.values.front()) {
      Triplets found = all_triplets(inner_products(pairs.vectors, matrix));
      found.left = times(pairs.vectors, found.left);
      return found;
    }
  }
  Triplets found = all_triplets(Dense(matrix));
  found.truncate(count);
  return found;
}

std::vector<double> squared_singular_values(ConstView matrix) {
  Dense gram = matrix.rows > matrix.cols ? gram_of_rows(transposed(matrix)) : gram_of_rows(matrix);
  std::vector<double> values(gram.rows());
  std::vector<double> work(1 + 70 * gram.rows());
  int integer = 0;
  int info = 0;
  dsyevd_("N", "L", Int(gram.rows()), gram.view().data, Int(gram.view().stride), values.data(), work.data(),
          Int(std::ssize(work)), &integer, Int(1), &info, 1, 1);
  check_info(info, "dsyevd");
  std::ranges::reverse(values);
  return values;
}

Dense semidefinite_factor(Dense gram) {
  const Index n = gram.rows();
  double negligible = 0;
  for (Index j = 0; j < n; ++j) negligible = std::max(negligible, 4e-15 * gram(j, j));
  std::vector<int> pivots(n);
  std::vector<double> work(2 * n);
  int rank = 0;
  int info = 0;
  dpstrf_("L", Int(n), gram.view().data, Int(gram.view().stride), pivots.data(), &rank, &negligible,
          work.data(), &info, 1);
  check_info(std::min(info, 0), "dpstrf");  // 1 says that the rank is below n.
  Dense factor(n, rank);
  for (Index j = 0; j < rank; ++j) {
    for (Index i = j; i < n; ++i) factor(pivots[i] - 1, j) = gram(i, j);
  }
  return factor;
}

}  // namespace eofkit::linalg
