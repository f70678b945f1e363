#include "support/reference.hpp"

#include <cmath>

#include "linalg/blas.hpp"
#include "linalg/factorise.hpp"
#include "linalg/fortran.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" void dgesvd_(const char* jobu, const char* jobvt, const int* m, const int* n, double* a,
                        const int* lda, double* s, double* u, const int* ldu, double* vt, const int* ldvt,
                        double* work, const int* lwork, int* info, std::size_t, std::size_t);

namespace eofkit::test {

using linalg::Dense;
using linalg::Int;

DenseSvd dense_svd(Dense matrix) {
  const Index k = std::min(matrix.rows(), matrix.cols());
  DenseSvd svd{std::vector<double>(k), Dense(matrix.rows(), k), Dense(matrix.cols(), k)};
  Dense transposed(k, matrix.cols());
  std::vector<double> work(100 * (matrix.rows() + matrix.cols()));
  int info = 0;
  dgesvd_("S", "S", Int(matrix.rows()), Int(matrix.cols()), matrix.view().data, Int(matrix.view().stride),
          svd.values.data(), svd.left.view().data, Int(svd.left.view().stride), transposed.view().data,
          Int(transposed.view().stride), work.data(), Int(std::ssize(work)), &info, 1, 1);
  linalg::check_info(info, "dgesvd");
  for (Index j = 0; j < k; ++j) {
    const double sign =
        std::ranges::max(svd.left.col(j), {}, [](double x) { return std::abs(x); }) < 0 ? -1 : 1;
    linalg::scale(svd.left.col(j), sign);
    for (Index t = 0; t < matrix.cols(); ++t) svd.right(t, j) = sign * transposed(j, t);
  }
  return svd;
}

Dense with_spectrum(Index rows, Index columns, const std::vector<double>& values, std::uint64_t seed) {
  Dense left = linalg::random_matrix(rows, std::ssize(values), 1000 + seed);
  Dense right = linalg::random_matrix(columns, std::ssize(values), 2000 + seed);
  linalg::orthonormalise(left);
  linalg::orthonormalise(right);
  for (Index j = 0; j < left.cols(); ++j) linalg::scale(left.col(j), values[j]);
  Dense matrix(rows, columns);
  linalg::gemm(1, left, linalg::Op::plain, right, linalg::Op::transposed, 0, matrix);
  return matrix;
}

std::vector<double> geometric(Index count, double ratio, double first) {
  std::vector<double> values(count);
  for (Index i = 0; i < count; ++i) values[i] = first * std::pow(ratio, real(i));
  return values;
}

Anomalies anomalies_of(const Dense& field) {
  Dense kept(field.rows(), 0);
  for (Index t = 0; t < field.cols(); ++t) {
    if (!std::ranges::all_of(field.col(t), [](double x) { return std::isnan(x); }))
      kept.append(field.view().columns({t, t + 1}));
  }
  Anomalies result{Dense(kept.rows(), kept.cols())};
  for (Index p = 0; p < kept.rows(); ++p) {
    double sum = 0;
    Index valid = 0;
    for (Index t = 0; t < kept.cols(); ++t) {
      sum += std::isnan(kept(p, t)) ? 0 : kept(p, t);
      valid += std::isnan(kept(p, t)) ? 0 : 1;
    }
    result.used.push_back(2 * valid >= kept.cols());
    for (Index t = 0; t < kept.cols() && result.used.back(); ++t) {
      if (!std::isnan(kept(p, t))) result.values(p, t) = kept(p, t) - sum / real(valid);
    }
  }
  return result;
}

}  // namespace eofkit::test
