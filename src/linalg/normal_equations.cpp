#include "linalg/normal_equations.hpp"

namespace eofkit::linalg {

Index NormalEquations::factorise(double negligible) {
  negligible_ = negligible;
  const View a = matrix_;
  Index left_out = 0;
  for (Index j = 0; j < a.cols; ++j) {
    const double inverse = a(j, j) > negligible ? 1 / a(j, j) : 0;
    left_out += inverse == 0 ? 1 : 0;
    for (Index later = j + 1; later < a.cols; ++later) {
      const double factor = a(later, j) * inverse;
      for (Index i = later; i < a.rows; ++i) a(i, later) -= factor * a(i, j);
      a(later, j) = factor;
    }
  }
  return left_out;
}

void NormalEquations::substitute_forward(std::span<double> b) const {
  for (Index j = 0; j < matrix_.cols(); ++j) {
    for (Index i = j + 1; i < matrix_.rows(); ++i) b[i] -= matrix_(i, j) * b[j];
  }
}

void NormalEquations::solve(std::span<double> b) const {
  substitute_forward(b);
  for (Index j = matrix_.cols() - 1; j >= 0; --j) {
    b[j] = matrix_(j, j) > negligible_ ? b[j] / matrix_(j, j) : 0;
    for (Index i = j + 1; i < matrix_.rows(); ++i) b[j] -= matrix_(i, j) * b[i];
  }
}

double NormalEquations::leverage(std::span<double> b) const {
  substitute_forward(b);
  double sum = 0;
  for (Index j = 0; j < matrix_.cols(); ++j) sum += b[j] * b[j] / std::max(matrix_(j, j), negligible_);
  return sum;
}

}  // namespace eofkit::linalg
