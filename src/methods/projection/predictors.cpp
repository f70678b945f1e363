#include "methods/projection/predictors.hpp"

#include <cmath>

#include "linalg/blas.hpp"
#include "linalg/normal_equations.hpp"
#include "methods/projection/analytic_series.hpp"

namespace eofkit::methods {
namespace {

/// Centres each mode's series over the `fitted` rows and gives it unit variance. Other rows become zeros, as
/// do modes that do not vary. Returns which do.
std::vector<bool> standardise_series(linalg::View series, Index width, const std::vector<Index>& fitted,
                                     double precision) {
  const double count = real(std::ssize(fitted));
  double largest = 0;
  std::vector<double> squares(series.cols / width);
  for (Index j = 0; j < series.cols; ++j) {
    double mean = 0;
    for (const Index t : fitted) mean += series(t, j) / count;
    for (double& value : series.col(j)) {
      largest = std::fmax(largest, std::abs(value));
      value = std::isnan(value) ? 0 : value - mean;
      squares[j / width] += value * value;
    }
  }
  std::vector<bool> varies;
  for (Index j = 0; j < series.cols; ++j) {
    const double deviation = std::sqrt(squares[j / width] / std::max(1.0, count - 1));
    if (j % width == 0) varies.push_back(deviation > std::max(1e-10, precision * largest));
    linalg::scale(series.col(j), varies.back() ? 1 / deviation : 0);
  }
  return varies;
}

/// (a − i b) · (x + i H x) is (a − H b) · x − i (b + H a) · x, since H is skew-symmetric.
void take_over_transform(const linalg::Hilbert& transform, linalg::View series) {
  add_transform(transform, series);
  for (Index j = 1; j < series.cols; j += 2) linalg::scale(series.col(j), -1);
}

/// Multiplies the distinct real series by the inverse of their covariance, and shares the result out among
/// the conjugates. Returns false if they depend on each other.
bool take_together(std::span<const Index> leaders, double degrees_of_freedom, linalg::View series) {
  linalg::Dense distinct(series.rows, 0);
  std::vector<Index> columns;  // Of each mode's real part, among those.
  for (Index j = 0; j < std::ssize(leaders); ++j) {
    const bool is_new = leaders[j] < 0 || leaders[j] == j;
    columns.push_back(is_new ? distinct.cols() : columns[leaders[j]]);
    if (is_new) distinct.append(series.columns({2 * j, 2 * j + (leaders[j] < 0 ? 1 : 2)}));
  }
  linalg::NormalEquations equations(distinct.cols());
  linalg::gemm(1 / degrees_of_freedom, distinct, linalg::Op::transposed, distinct, linalg::Op::plain, 0,
               equations.matrix());
  if (equations.factorise(1e-12) > 0) return false;
  linalg::Dense duals = linalg::transposed(distinct);
  for (Index t = 0; t < series.rows; ++t) {
    equations.solve(duals.col(t));
    for (Index j = 0; j < std::ssize(leaders); ++j) {  // A pair adds 2 Re(eof × pc) to the field.
      series(t, 2 * j) = duals(columns[j], t) * (leaders[j] < 0 ? 1 : 0.5);
      series(t, 2 * j + 1) = leaders[j] < 0 ? 0 : duals(columns[j] + 1, t) * (leaders[j] == j ? -0.5 : 0.5);
    }
  }
  return true;
}

}  // namespace

Predictors predictors_of(const SeriesRule& rule, linalg::ConstView series, Index samples, double precision) {
  const ModeForm& form = rule.form;
  std::vector<Index> fitted;
  for (Index t = 0; t < series.rows; ++t) {
    if (!std::isnan(series(t, 0))) fitted.push_back(t);
  }
  const double degrees_of_freedom = real(std::max<Index>(1, std::ssize(fitted) - 1));
  linalg::Dense factors(series);
  std::vector<bool> varies = standardise_series(factors, form.series_width(), fitted, precision);
  if (form.kind == ModeKind::hilbert) take_over_transform(transform_around_holes(rule, series), factors);
  if (form.kind == ModeKind::pop && !take_together(rule.leaders, degrees_of_freedom, factors))
    varies.assign(varies.size(), false);

  Predictors all{linalg::Dense(rule.pattern_columns(), samples)};
  for (Index j = 0; j < rule.pattern_columns(); ++j) all.varies.push_back(varies[j / form.pattern_width()]);
  std::vector<bool> is_covered(samples);
  for (const Index row : fitted) {
    for (Index lag = 0; lag < form.copies; ++lag) {
      const Index t = rule.starts[row] + lag * form.step;
      is_covered[t] = true;
      for (Index j = 0; j < series.cols; ++j)
        all.values(j * form.copies + lag, t) = factors(row, j) / degrees_of_freedom;
    }
  }
  for (Index t = 0; t < samples; ++t) {
    if (!is_covered[t]) all.unfit.push_back(t);
  }
  all.count = samples - std::ssize(all.unfit);
  return all;
}

}  // namespace eofkit::methods
