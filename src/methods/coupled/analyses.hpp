// Maximum covariance analysis, canonical correlation analysis and redundancy analysis.
#pragma once

#include "core/footprint.hpp"
#include "core/journal.hpp"
#include "eofkit/svd.hpp"
#include "matrix/linear_operator.hpp"
#include "methods/coupled/modes.hpp"
#include "parallel/progress.hpp"

namespace eofkit::methods {

/// A prepared field with all its samples. It need not be centred.
struct CoupledField {
  matrix::LinearOperator& op;
  double squared_norm = 0;  ///< Of the operator's matrix.
  bool centred = false;     ///< Whether its rows sum to zero. If so, no lag means no pass to centre them.
  /// For the sign rule, a number for each of this rank's rows, as `modes_to_flip` takes. Left field only.
  std::span<const Index> labels;
};

struct CoupledProblem {
  CoupledField left;
  CoupledField right;
  SamplePairs pairs;
  Index spare_bytes = 0;  ///< The memory that this rank has left beside both matrices.
  std::string scratch;    ///< A folder for the patterns if they do not fit in that.
};

struct McaOptions {
  /// `variance` is of the squared covariance. `gram` factors each field's Gram matrix, and `block` iterates.
  /// `arpack` and `randomized` are refused.
  SvdOptions svd;
  Index surrogates = 0;
  std::uint64_t seed = 0;
};

struct CcaOptions {
  Index left_pcs = 0;
  Index right_pcs = 0;
  bool whitens_right = true;  ///< Otherwise it is redundancy analysis.
  /// How the PCs are found. `modes` and `variance` limit the coupled modes, of which 0 keeps all.
  SvdOptions svd;
};

struct CoupledSolution {
  CoupledModes modes;                 ///< With their signs.
  Solver solver = Solver::automatic;  ///< The method that ran; for CCA, on the left field.
};

/// Throw an input error for all that can be refused before the fields are read. Not collective.
void check_mca(const McaOptions& options);
void check_cca(const CcaOptions& options, const SamplePairs& pairs);

/// Collective. They make those checks too, and return fewer modes than were asked for if there are no more.
/// They throw a convergence error unless every residual meets the tolerance. `max_passes` is for each field.
[[nodiscard]] CoupledSolution mca(const CoupledProblem& problem, const McaOptions& options,
                                  parallel::Progress& progress, Journal& journal);
[[nodiscard]] CoupledSolution cca(const CoupledProblem& problem, const CcaOptions& options,
                                  parallel::Progress& progress, Journal& journal);

/// What is known of a job before its fields are read.
struct CoupledShape {
  Index left_points = 0;
  Index right_points = 0;
  Index samples = 0;
  Index value_size = 8;
  Index ranks = 1;
  Index threads = 1;  ///< Of a rank.
  bool keeps_progress = false;
};

/// What a rank holds while solving and finishing, besides the matrices and the patterns. `least` is for the
/// route that needs least, and `useful` for the fastest.
[[nodiscard]] Footprint mca_footprint(const CoupledShape& shape, const McaOptions& options);
[[nodiscard]] Footprint cca_footprint(const CoupledShape& shape, const CcaOptions& options);

/// The doubles for each point that a side's patterns take at most. They go to scratch if they do not fit.
[[nodiscard]] Index mca_pattern_columns(const CoupledShape& shape, const McaOptions& options);
[[nodiscard]] Index cca_pattern_columns(const CoupledShape& shape, const CcaOptions& options);

}  // namespace eofkit::methods
