// The patterns that a matrix has for the series of a projection, and how like the given ones they are.
#pragma once

#include "linalg/tall_matrix.hpp"
#include "matrix/panel_source.hpp"
#include "methods/projection/series_rule.hpp"
#include "parallel/communicator.hpp"
#include "parallel/thread_pool.hpp"

namespace eofkit::methods {

struct ComparedRows {
  const matrix::PanelSource& rows;   ///< With NaN in their gaps.
  const std::vector<bool>& is_used;  ///< Whether each has the given patterns.
  std::vector<Index> first_rows;     ///< Of each variable.
  double least_valid = 0;            ///< The share of the fitted samples that a row needs.
};

/// Weighted, over the rows that have both patterns, each less its mean in each variable. NaN where either is
/// missing or flat. A mode's lags, or its real and imaginary parts, count as further variables. The same on
/// every rank.
struct PatternCorrelations {
  std::vector<double> joint;  ///< For each mode.
  linalg::Dense by_variable;  ///< Modes × variables.
  std::vector<Index> points;  ///< Of each variable, those with a pattern of their own.
};

/// Collective, in one pass and within `projection_bytes`. Replaces each of `patterns` by the slope of each
/// row on the `series`, as `predictors_of` has it, over the samples that both have. It is NaN for
/// a series that does not vary, and for a row that is not used or has too few values.
[[nodiscard]] PatternCorrelations replace_by_own_patterns(const parallel::Communicator& comm,
                                                          parallel::ThreadPool& pool,
                                                          const ComparedRows& compared,
                                                          const SeriesRule& rule, linalg::ConstView series,
                                                          linalg::TallMatrix& patterns);

}  // namespace eofkit::methods
