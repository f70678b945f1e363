#include "matrix/analytic_signal.hpp"

#include "linalg/blas.hpp"

namespace eofkit::matrix {
namespace {

/// Takes a series x to z = x + i H x, or for the imaginary part to −i z. In each entry one real number is
/// then that of x, and the other that of H x.
class AnalyticPart final : public SampleMap {
 public:
  AnalyticPart(const linalg::Hilbert& transform, bool is_imaginary)
      : transform_(transform), plain_(is_imaginary ? 1 : 0), sign_(is_imaginary ? -1 : 1) {}

  [[nodiscard]] Index old_columns() const override { return transform_.length(); }
  [[nodiscard]] Index new_columns() const override { return 2 * transform_.length(); }

  void apply(linalg::ConstView v, linalg::View result) const override {
    linalg::Hilbert::Workspace workspace;
    for (Index j = 0; j < v.cols; ++j) {
      for (Index t = 0; t < result.rows; ++t) result(t, j) = v(2 * t + 1 - plain_, j);
      transform_.apply(result.col(j), result.col(j), workspace);
      for (Index t = 0; t < result.rows; ++t) result(t, j) = sign_ * v(2 * t + plain_, j) - result(t, j);
    }
  }

  void apply_transposed(linalg::ConstView z, linalg::View result) const override {
    linalg::Hilbert::Workspace workspace;
    std::vector<double> transformed(z.rows);
    for (Index j = 0; j < z.cols; ++j) {
      transform_.apply(z.col(j), transformed, workspace);
      for (Index t = 0; t < z.rows; ++t) {
        result(2 * t + plain_, j) = sign_ * z(t, j);
        result(2 * t + 1 - plain_, j) = transformed[t];
      }
    }
  }

 private:
  const linalg::Hilbert& transform_;
  Index plain_;  ///< Which of an entry's two numbers is that of x.
  double sign_;
};

}  // namespace

AnalyticSignal::AnalyticSignal(linalg::Hilbert transform)
    : transform_(std::move(transform)),
      parts_{std::make_unique<AnalyticPart>(transform_, false),
             std::make_unique<AnalyticPart>(transform_, true)} {}

Stacking AnalyticSignal::stacking() const {
  return {.copies = 2, .added_columns = transform_.length(), .is_complex = true, .maps_gram = true};
}

double AnalyticSignal::squared_norm(linalg::ConstView rows) const {
  linalg::Hilbert::Workspace workspace;
  double sum = 0;
  for (Index i = 0; i < rows.cols; ++i)
    sum += linalg::dot(rows.col(i), rows.col(i)) + transform_.squared_norm(rows.col(i), workspace);
  return 2 * sum;
}

}  // namespace eofkit::matrix
