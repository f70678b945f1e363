#include "methods/projection/analytic_series.hpp"

#include <cmath>

#include "linalg/blas.hpp"
#include "linalg/normal_equations.hpp"

namespace eofkit::methods {
namespace {

/// Solves Eᴴ W E y = Eᴴ W x for each row, as a real system of twice the order, scaled to a unit diagonal.
void fit_complex_patterns(linalg::ConstView gram, linalg::View series) {
  const Index order = series.cols;
  std::vector<double> scales(order);
  for (Index j = 0; j < order; ++j) {
    const double squares = gram(j, j) + gram(j ^ 1, j ^ 1);
    scales[j] = squares > 0 ? 1 / std::sqrt(squares) : 0;
  }
  linalg::NormalEquations equations(order);
  const linalg::View matrix = equations.matrix();
  for (Index j = 0; j < order; j += 2) {
    for (Index i = j; i < order; i += 2) {
      const double scale = scales[i] * scales[j];
      matrix(i, j) = matrix(i + 1, j + 1) = scale * (gram(i, j) + gram(i + 1, j + 1));
      matrix(i + 1, j) = scale * (gram(i, j + 1) - gram(i + 1, j));
      matrix(i, j + 1) = -matrix(i + 1, j);
    }
  }
  const bool is_determined = equations.factorise(1e-9) == 0;
  std::vector<double> row(order);
  for (Index t = 0; t < series.rows; ++t) {
    for (Index j = 0; j < order; ++j) row[j] = series(t, j) * (j % 2 == 0 ? scales[j] : -scales[j]);
    equations.solve(row);
    for (Index j = 0; j < order; ++j) series(t, j) = is_determined ? row[j] * scales[j] : NAN;
  }
}

}  // namespace

linalg::Hilbert transform_around_holes(const SeriesRule& rule, linalg::ConstView series) {
  std::vector<Range> pieces;
  for (const Range piece : rule.pieces) {
    for (Index t = piece.begin; t < piece.end; ++t) {
      if (t == piece.begin || std::isnan(series(t, 0)) != std::isnan(series(t - 1, 0)))
        pieces.push_back({t, t});
      ++pieces.back().end;
    }
  }
  return {std::move(pieces), rule.pads};
}

void add_transform(const linalg::Hilbert& transform, linalg::View series) {
  linalg::Hilbert::Workspace workspace;
  linalg::Dense turned(series.rows, 2);
  for (Index j = 0; j < series.cols; j += 2) {
    for (Index part = 0; part < 2; ++part) transform.apply(series.col(j + part), turned.col(part), workspace);
    linalg::add_multiple(-1, turned.col(1), series.col(j));
    linalg::add_multiple(1, turned.col(0), series.col(j + 1));
  }
}

void fit_analytic_signal(const SeriesRule& rule, linalg::ConstView gram, linalg::View series) {
  fit_complex_patterns(gram, series);
  add_transform(transform_around_holes(rule, series), series);
}

}  // namespace eofkit::methods
