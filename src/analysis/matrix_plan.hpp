// How an analysis divides a rank's memory, from metadata alone.
#pragma once

#include "analysis/sides/column_sources.hpp"
#include "core/footprint.hpp"
#include "eofkit/svd.hpp"
#include "load/rows/load.hpp"
#include "runtime/machine.hpp"
#include "solve/cost_model.hpp"

namespace eofkit::analysis {

/// Rows take up to this much more than their values, since they start on cache lines.
inline constexpr double row_overhead = 1.03;

/// What a row of a band takes with its addresses, and what a band's last huge page can add.
[[nodiscard]] constexpr double band_row_bytes(Index columns, Index value_size) {
  return row_overhead * real(columns * value_size) + 48;
}
inline constexpr double band_slack_bytes = 2.0 * mebibyte;

/// What is to be held and done.
struct Workload {
  ColumnSources column_sources;  ///< All are held at once.
  Index samples = 0;
  SvdOptions svd;
  bool solves = true;  ///< Otherwise `svd` only gives the number of patterns.
  bool writes_patterns = true;
  Index terms = 0;                 ///< Numbers that are kept for each point, besides its mean and patterns.
  Footprints parts;                ///< Of the work on the rows other than solving.
  bool rewrites_rows = false;      ///< Or prepares them in a way that cannot be repeated in each pass.
  bool has_more_per_row = false;   ///< Whether a few more numbers for each row are held in memory.
  bool needs_row_moments = false;  ///< As correlations do.
  bool keeps_progress = false;
  bool lacks_scratch = false;  ///< Room for the rows that do not fit.
  /// Set by a method that needs other memory than `solve::decompose`. It gives that for solving and
  /// finishing. The solver is `gram` if the plan sums that matrix early, and otherwise the one that was asked
  /// for.
  std::function<Footprint(Solver, const solve::Job&)> own_solver;
  Index pattern_columns = 0;  ///< If not 0, the numbers for each point in place of one for each mode.
  matrix::Stacking stacking;  ///< Of the operator that is solved.
};

/// For a matrix that is read a band of the grid at a time.
struct BandPlan {
  Index rows = 0;            ///< That a rank has room for in a band. 0 if the matrix is not read so.
  double reading_bytes = 0;  ///< The open files, and the buffers of their readers.
  double mail_bytes = 0;
};

/// How rows lie in scratch once they have been prepared.
enum class InScratch : std::uint8_t {
  prepared,    ///< Written over what was read.
  reordered,   ///< As narrow as the source, so each pass prepares them again.
  as_written,  ///< The same, but still in pieces, since only one more pass fetches them.
};

/// Sizes are bytes on one rank, for the case that every selected point is valid.
struct MatrixPlan {
  [[nodiscard]] double scratch() const {
    return (streams_from_source ? 0 : narrowing * overflow) + (patterns_fit ? 0 : patterns);
  }
  double least = 0;     ///< The memory with which it works at all. With less, the rest means nothing.
  double resident = 0;  ///< That with which it needs no disk.

  solve::Job job;
  Solver solver = Solver::automatic;
  solve::Estimate cost;

  Index columns = 0;  ///< Of the longest rows.
  double matrix = 0;
  double overflow = 0;  ///< The part of the matrix that is streamed.
  Index pattern_columns = 0;
  double patterns = 0;            ///< With the terms.
  bool patterns_fit = true;       ///< Otherwise they go to scratch too.
  bool has_whole_series = false;  ///< In each tile, so that the overflow can stay in the source.
  /// Whether it had better. Filtered chunks are better decoded once, into scratch.
  bool streams_from_source = false;
  bool sums_early = false;  ///< Whether the Gram matrix is summed while the rows are prepared.
  BandPlan bands;
  InScratch in_scratch = InScratch::prepared;
  double narrowing = 1;  ///< A row's size there, over that in memory.

  Index tile_limit = 0;
  Index reading_threads = 1;
  Index resident_rows_bytes = 0;
  Index most_rows = 0;
  Index band_rows = 1;
  Index panel_rows = 1;
};

struct ExplainedPlan : MatrixPlan {
  std::string parts;  ///< What takes the memory when the matrix is held whole.
};

[[nodiscard]] Index most_columns(const Workload& workload);
[[nodiscard]] Footprint recipe_footprint(const Workload& workload, Index threads);

/// `spare` is what a rank may allocate.
[[nodiscard]] ExplainedPlan plan_for_ranks(const Workload& workload, int ranks, int threads, Index spare);

/// Collective. A plan for what is spare now. Throws an input error if that is too little.
[[nodiscard]] MatrixPlan plan_matrix(const runtime::Machine& machine, const Workload& workload);

}  // namespace eofkit::analysis
