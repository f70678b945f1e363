// The Hilbert transform commutes with sums over points, so it is applied to the series, and never to the
// data.
#pragma once

#include "linalg/complex/hilbert.hpp"
#include "linalg/dense.hpp"
#include "methods/projection/series_rule.hpp"

namespace eofkit::methods {

/// The transform of the rule, to which rows of the `series` that are NaN are further holes.
[[nodiscard]] linalg::Hilbert transform_around_holes(const SeriesRule& rule, linalg::ConstView series);

/// y ← y + i H y, for each complex series of two columns.
void add_transform(const linalg::Hilbert& transform, linalg::View series);

/// `series` holds xᵀ W E, for the two parts of each complex pattern in E, and `gram` is Eᵀ W E. It becomes
/// the least-squares fit of the patterns to x + i H x, or NaN if the points cannot tell them apart.
void fit_analytic_signal(const SeriesRule& rule, linalg::ConstView gram, linalg::View series);

}  // namespace eofkit::methods
