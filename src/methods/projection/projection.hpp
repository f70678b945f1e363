// The series that a matrix has for given patterns: by weighted least squares over the values present, or from
// their adjoint patterns.
#pragma once

#include "linalg/tall_matrix.hpp"
#include "matrix/panel_source.hpp"
#include "methods/projection/series_rule.hpp"
#include "parallel/communicator.hpp"
#include "parallel/thread_pool.hpp"

namespace eofkit::methods {

/// The same on every rank.
struct Projection {
  linalg::Dense
      series;  ///< With the rule's rows and columns. NaN where the values cannot tell the patterns apart.
  std::vector<double> variances;  ///< What each mode's term of the fit has.
  double total_variance = 0;
  Index gaps = 0;

  void serialize(auto& archive) { archive(series, variances, total_variance, gaps); }
};

/// What `project` holds at least.
[[nodiscard]] double projection_bytes(const SeriesRule& rule, Index samples, int threads);

struct ProjectedRows {
  const matrix::PanelSource& rows;     ///< With NaN in their gaps.
  const linalg::TallMatrix& patterns;  ///< A finite row for each, with the columns of the rule.
  /// [E D]ᵀ W E over all points of modes with adjoint patterns, if the rows lack some of those. Otherwise
  /// empty.
  const linalg::Dense& whole_overlaps;
  bool centres = true;  ///< Whether variances are about the means.
};

/// Collective. A window is fitted as one sample. For adjoint patterns and Hilbert EOFs, the values that a
/// sample lacks are first taken from the fit of the real columns of E to those that it has. Without gaps this
/// takes one pass, and with them one more for each batch of samples whose k × k matrices fit in `spare`
/// bytes.
[[nodiscard]] Projection project(const parallel::Communicator& comm, parallel::ThreadPool& pool,
                                 const ProjectedRows& data, const SeriesRule& rule, Index spare);

}  // namespace eofkit::methods
