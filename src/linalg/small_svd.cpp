// Eigen's SVD, kept apart because its headers are slow to compile.

#include <Eigen/SVD>

#include "linalg/blas.hpp"
#include "linalg/factorise.hpp"
#include "linalg/fortran.hpp"

namespace eofkit::linalg {
namespace {

/// Jacobi rotations are the most accurate choice, and quick for the nearly diagonal matrices that converged
/// modes give, but they are not blocked for the cache.
constexpr Index largest_jacobi_order = 256;

Eigenpairs by_jacobi_rotations(ConstView square) {
  using Strided = Eigen::Map<const Eigen::MatrixXd, Eigen::Unaligned, Eigen::OuterStride<>>;
  const Eigen::JacobiSVD<Eigen::MatrixXd, Eigen::NoQRPreconditioner> svd(
      Strided(square.data, square.rows, square.cols, Eigen::OuterStride<>(square.stride)),
      Eigen::ComputeFullV);
  const double* values = svd.singularValues().data();
  return {{values, values + square.cols},
          Dense(ConstView{svd.matrixV().data(), square.cols, square.cols, square.cols})};
}

/// Overwrites A with U, from A = U S Vᵀ. Returns S, and Vᵀ.
std::pair<std::vector<double>, Dense> decompose_in_place(View a) {
  const Index k = a.cols;
  std::vector<double> values(k);
  Dense other(k, k);
  std::vector<double> work(5 * k * k + 140 * k);
  std::vector<int> integers(8 * k);
  int info = 0;
  dgesdd_("O", Int(k), Int(k), a.data, Int(a.stride), values.data(), nullptr, Int(1), other.view().data,
          Int(other.view().stride), work.data(), Int(std::ssize(work)), integers.data(), &info, 1);
  check_info(info, "dgesdd");
  return {std::move(values), std::move(other)};
}

/// The left vectors of the transpose are the right vectors wanted.
Eigenpairs by_lapack(ConstView square) {
  Eigenpairs pairs{.vectors = transposed(square)};
  pairs.values = decompose_in_place(pairs.vectors).first;
  return pairs;
}

}  // namespace

Dense polar_factor(ConstView square) {
  Dense left(square);
  const Dense right_transposed = decompose_in_place(left).second;
  return times(left, right_transposed);
}

Eigenpairs right_singular_pairs(ConstView square) {
  require(square.rows == square.cols && square.rows > 0, "a square matrix");
  return square.cols <= largest_jacobi_order ? by_jacobi_rotations(square) : by_lapack(square);
}

}  // namespace eofkit::linalg
