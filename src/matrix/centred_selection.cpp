#include "matrix/centred_selection.hpp"

#include <numeric>

namespace eofkit::matrix {
namespace {

double mean_of(std::span<const double> values) {
  return std::reduce(values.begin(), values.end()) / real(std::ssize(values));
}

}  // namespace

void CentredSelection::apply(linalg::ConstView v, linalg::View result) const {
  const std::span<const Index> samples = samples_;
  for (Index j = 0; j < v.cols; ++j) {
    const double mean = mean_of(v.col(j));
    std::ranges::fill(result.col(j), 0);
    for (Index i = 0; i < v.rows; ++i) result(samples[i] + lag_, j) += v(i, j) - mean;
  }
}

void CentredSelection::apply_transposed(linalg::ConstView z, linalg::View result) const {
  const std::span<const Index> samples = samples_;
  for (Index j = 0; j < z.cols; ++j) {
    // Relative to the first value, so that a constant series becomes exactly zero.
    const double first = z(samples[0] + lag_, j);
    for (Index i = 0; i < result.rows; ++i) result(i, j) = z(samples[i] + lag_, j) - first;
    const double mean = mean_of(result.col(j));
    for (double& value : result.col(j)) value -= mean;
  }
}

linalg::Dense CentredSelection::averaging_vector() const {
  linalg::Dense vector(columns_, 1);
  for (const Index sample : samples_) vector(sample + lag_, 0) += 1 / real(new_columns());
  return vector;
}

CentredSelection CentredSelection::shifted(Index lag) const {
  CentredSelection later = *this;
  later.lag_ += lag;
  return later;
}

}  // namespace eofkit::matrix
