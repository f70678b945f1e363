#include "matrix/linear_operator.hpp"

#include "linalg/blas.hpp"

namespace eofkit::matrix {

using linalg::ConstView;
using linalg::Dense;
using linalg::View;

Dense LinearOperator::local_product(ConstView v, linalg::TallMatrix* projections,
                                    linalg::Precision precision) {
  require(v.rows == columns() && (projections == nullptr || projections->rows() == local_rows()),
          "vectors that fit the matrix");
  require(projections == nullptr || precision == linalg::Precision::float64, "projections in float64");
  Dense term = multiply(v, projections, precision);
  if (streamed_bytes() > 0 || projections != nullptr) check();
  return term;
}

Dense LinearOperator::product(ConstView v) {
  Dense sum = local_product(v);
  comm().all_reduce(sum.storage(), parallel::Reduce::sum);
  return sum;
}

double LinearOperator::squared_norm(ConstView locked) {
  double sum = 0;
  sweep_deflated(locked, std::max<Index>(16, mebibyte / bytes_of<double> / columns()), [&](View transposed) {
    for (Index i = 0; i < transposed.cols; ++i) sum += linalg::dot(transposed.col(i), transposed.col(i));
  });
  check();
  return comm().sum(sum);
}

}  // namespace eofkit::matrix
