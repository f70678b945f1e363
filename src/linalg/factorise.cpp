#include "linalg/factorise.hpp"

#include <cmath>

#include "linalg/blas.hpp"
#include "linalg/fortran.hpp"

namespace eofkit::linalg {
namespace {

/// LAPACK's workspace sizes overflow from this order up, with no error.
constexpr Index overflowing_order = 32767;

Eigenpairs by_divide_and_conquer(View a, Index count) {
  const Index n = a.rows;
  std::vector<double> values(n);
  std::vector<double> work(1 + 70 * n + 2 * n * n);
  std::vector<int> integers(3 + 5 * n);
  int info = 0;
  dsyevd_("V", "L", Int(n), a.data, Int(a.stride), values.data(), work.data(), Int(std::ssize(work)),
          integers.data(), Int(std::ssize(integers)), &info, 1, 1);
  check_info(info, "dsyevd");
  return descending(values, a, count);
}

bool is_orthonormal(ConstView vectors) {
  const Dense products = inner_products(vectors, vectors);
  for (Index j = 0; j < products.cols(); ++j) {
    for (Index i = j; i < products.rows(); ++i) {
      if (!(std::abs(products(i, j) - (i == j ? 1 : 0)) < 1e-11)) return false;
    }
  }
  return true;
}

/// Cheaper for a few pairs. It can fail, or lose orthogonality, on tight clusters; the result is then empty.
/// It overwrites the lower triangle and leaves the upper one.
Eigenpairs by_inverse_iteration(View a, Index count) {
  const Index n = a.rows;
  std::vector<double> values(n);
  Dense vectors(n, count);
  std::vector<double> work(70 * n);
  std::vector<int> integers(10 * n);
  std::vector<int> support(2 * n);
  const double unused = 0;
  int found = 0;
  int info = 0;
  dsyevr_("V", "I", "L", Int(n), a.data, Int(a.stride), &unused, &unused, Int(n - count + 1), Int(n), &unused,
          &found, values.data(), vectors.view().data, Int(vectors.view().stride), support.data(), work.data(),
          Int(std::ssize(work)), integers.data(), Int(std::ssize(integers)), &info, 1, 1, 1);
  return info == 0 && found == count && is_orthonormal(vectors) ? descending(values, vectors, count)
                                                                : Eigenpairs();
}

}  // namespace

Eigenpairs descending(std::span<const double> values, ConstView vectors, Index count) {
  Eigenpairs pairs{.vectors = Dense(vectors.rows, count)};
  for (Index j = 0; j < count; ++j) {
    pairs.values.push_back(values[vectors.cols - 1 - j]);
    std::ranges::copy(vectors.col(vectors.cols - 1 - j), pairs.vectors.col(j).begin());
  }
  return pairs;
}

Eigenpairs leading_eigenpairs(Dense symmetric, Index count) {
  const Index n = symmetric.rows();
  require(symmetric.cols() == n && count > 0 && count <= n && n < overflowing_order,
          "a solvable eigenproblem");
  if (are_few_eigenvectors(count, n)) {
    // The upper triangle and this diagonal keep the matrix, in case the other method is needed.
    std::vector<double> diagonal(n);
    for (Index j = 0; j < n; ++j) {
      diagonal[j] = symmetric(j, j);
      for (Index i = j + 1; i < n; ++i) symmetric(j, i) = symmetric(i, j);
    }
    if (Eigenpairs pairs = by_inverse_iteration(symmetric, count); pairs.size() == count) return pairs;
    for (Index j = 0; j < n; ++j) {
      symmetric(j, j) = diagonal[j];
      for (Index i = j + 1; i < n; ++i) symmetric(i, j) = symmetric(j, i);
    }
  }
  return by_divide_and_conquer(symmetric, count);
}

Eigenpairs leading_eigenpairs(std::vector<double> diagonal, std::vector<double> below, Index count) {
  const Index n = std::ssize(diagonal);
  std::vector<double> values(n);
  Dense vectors(n, count);
  std::vector<double> work(20 * n);
  std::vector<int> integers(10 * n);
  std::vector<int> support(2 * n);
  const double unused = 0;
  int found = 0;
  int info = 0;
  dstevr_("V", "I", Int(n), diagonal.data(), below.data(), &unused, &unused, Int(n - count + 1), Int(n),
          &unused, &found, values.data(), vectors.view().data, Int(vectors.view().stride), support.data(),
          work.data(), Int(std::ssize(work)), integers.data(), Int(std::ssize(integers)), &info, 1, 1);
  check_info(info != 0 || found == count ? info : -1, "dstevr");
  Eigenpairs pairs = descending(values, vectors, count);
  orthonormalise(pairs.vectors);  // Inverse iteration can lose a few digits of that in a tight cluster.
  return pairs;
}

void orthonormalise(View columns) {
  require(columns.cols <= columns.rows, "no more columns than rows");
  if (columns.cols == 0) return;
  std::vector<double> tau(columns.cols);
  std::vector<double> work(64 * columns.cols);
  int info = 0;
  dgeqrf_(Int(columns.rows), Int(columns.cols), columns.data, Int(columns.stride), tau.data(), work.data(),
          Int(std::ssize(work)), &info);
  check_info(info, "dgeqrf");
  dorgqr_(Int(columns.rows), Int(columns.cols), Int(columns.cols), columns.data, Int(columns.stride),
          tau.data(), work.data(), Int(std::ssize(work)), &info);
  check_info(info, "dorgqr");
}

void absorb_rows(View triangle, View rows) {
  require(triangle.rows == triangle.cols && rows.cols == triangle.cols, "rows as wide as the triangle");
  const Index k = triangle.cols;
  const Index block = std::clamp<Index>(k / 8, std::min<Index>(k, 4), 32);
  std::vector<double> reflectors(block * k);
  std::vector<double> work(block * k);
  int info = 0;
  dtpqrt_(Int(rows.rows), Int(k), Int(0), Int(block), triangle.data, Int(triangle.stride), rows.data,
          Int(rows.stride), reflectors.data(), Int(block), work.data(), &info);
  check_info(info, "dtpqrt");
}

}  // namespace eofkit::linalg
