// The one use of Eigen, kept apart because its headers are slow to compile.

#include <Eigen/SVD>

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

Eigenpairs by_lapack(ConstView square) {
  // The left vectors of the transpose overwrite it, and are the right vectors wanted.
  const Index k = square.cols;
  Eigenpairs pairs{std::vector<double>(k), transposed(square)};
  const View a = pairs.vectors;
  std::vector<double> other_vectors(k * k);
  std::vector<double> work(5 * k * k + 140 * k);
  std::vector<int> integers(8 * k);
  int info = 0;
  dgesdd_("O", Int(k), Int(k), a.data, Int(a.stride), pairs.values.data(), nullptr, Int(1),
          other_vectors.data(), Int(k), work.data(), Int(std::ssize(work)), integers.data(), &info, 1);
  check_info(info, "dgesdd");
  return pairs;
}

}  // namespace

Eigenpairs right_singular_pairs(ConstView square) {
  require(square.rows == square.cols && square.rows > 0, "a square matrix");
  return square.cols <= largest_jacobi_order ? by_jacobi_rotations(square) : by_lapack(square);
}

}  // namespace eofkit::linalg
