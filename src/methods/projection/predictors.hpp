// Whatever the form of the modes, each of the data's own patterns is one weighted sum of its samples.
#pragma once

#include "linalg/dense.hpp"
#include "methods/projection/series_rule.hpp"

namespace eofkit::methods {

struct Predictors {
  /// A row d for each column of the patterns, which is d · x at a point without gaps. It sums to zero, and is
  /// zero at samples of no use.
  linalg::Dense values;
  std::vector<bool> varies;  ///< For each row, whether its mode has a pattern.
  std::vector<Index> unfit;  ///< The samples that have no coefficients.
  Index count = 0;           ///< Of the other samples.
};

/// For the regression on each series, once that is centred and has unit variance: of the analytic signal for
/// Hilbert EOFs, and of each copy for extended ones. POPs are correlated, and are taken all together, with
/// their conjugates. The series are in units of the saved ones, and `precision` is the relative one of the
/// data.
[[nodiscard]] Predictors predictors_of(const SeriesRule& rule, linalg::ConstView series, Index samples,
                                       double precision);

}  // namespace eofkit::methods
