// The series that a matrix has for given patterns: by weighted least squares over the values present, or from
// their adjoint patterns.
#pragma once

#include "linalg/tall_matrix.hpp"
#include "matrix/panel_source.hpp"
#include "parallel/communicator.hpp"
#include "parallel/thread_pool.hpp"

namespace eofkit::methods {

/// The same on every rank.
struct Projection {
  linalg::Dense series;  ///< Samples × patterns. NaN where the values cannot tell the patterns apart.
  std::vector<double> variances;  ///< What each pattern's term of the fit has.
  double total_variance = 0;
  Index gaps = 0;

  void serialize(auto& archive) { archive(series, variances, total_variance, gaps); }
};

/// For k modes whose series are Dᵀ W (x − μ), with adjoint patterns D, and no fit of their patterns E. Values
/// that a sample lacks are first taken from the fit of E to those that it has.
struct Adjoints {
  /// The columns that `project` then takes: E, D and μ.
  [[nodiscard]] static Index columns(Index modes) { return 2 * modes + 1; }

  /// Dᵀ W E over all points of the modes, if the rows lack some of those. Otherwise empty.
  linalg::Dense whole_overlaps;
};

/// What `project` holds at least.
[[nodiscard]] double projection_bytes(Index samples, Index patterns, int threads);

/// Collective. `rows` have NaN in their gaps, and `patterns` a finite row for each. Variances are about the
/// means if it `centres`. Without gaps this takes one pass, and with them one more for each batch of samples
/// whose k × k matrices fit in `spare` bytes.
[[nodiscard]] Projection project(const parallel::Communicator& comm, parallel::ThreadPool& pool,
                                 const matrix::PanelSource& rows, const linalg::TallMatrix& patterns,
                                 const std::optional<Adjoints>& adjoints, bool centres, Index spare);

}  // namespace eofkit::methods
