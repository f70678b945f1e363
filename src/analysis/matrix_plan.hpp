// How an analysis divides a rank's memory, from metadata alone.
#pragma once

#include "core/footprint.hpp"
#include "eofkit/svd.hpp"
#include "load/rows/load.hpp"
#include "runtime/machine.hpp"
#include "solve/cost_model.hpp"

namespace eofkit::analysis {

/// Rows take up to this much more than their values, since they start on cache lines.
inline constexpr double row_overhead = 1.03;

/// What is to be held and done.
struct Workload {
  std::span<const load::ColumnSource> column_sources;  ///< All are held at once.
  Index samples = 0;
  SvdOptions svd;
  bool solves = true;             ///< Otherwise `svd` only gives the number of patterns.
  Index terms = 0;                ///< Numbers that are kept for each point, besides its mean and patterns.
  Footprints parts;               ///< Of the work on the rows other than solving.
  bool rewrites_rows = false;     ///< Or prepares them in a way that cannot be repeated in each pass.
  bool has_more_per_row = false;  ///< Whether a few more numbers for each row are held in memory.
  bool keeps_progress = false;
};

/// Sizes are bytes on one rank, for the case that every selected point is valid.
struct MatrixPlan {
  double least = 0;     ///< The memory with which it works at all. With less, the rest means nothing.
  double resident = 0;  ///< That with which it needs no disk.

  solve::Job job;
  Solver solver = Solver::automatic;
  solve::Estimate cost;

  Index columns = 0;  ///< Of the longest rows.
  double matrix = 0;
  double overflow = 0;            ///< The part of the matrix that is streamed.
  double patterns = 0;            ///< With the terms.
  bool patterns_fit = true;       ///< Otherwise they go to scratch too.
  bool has_whole_series = false;  ///< In each tile, so that the overflow can stay in the source.
  /// Whether it had better. Filtered chunks are better decoded once, into scratch.
  bool streams_from_source = false;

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

/// `spare` is what a rank may allocate.
[[nodiscard]] ExplainedPlan plan_for_ranks(const Workload& workload, int ranks, int threads, Index spare);

/// Collective. A plan for what is spare now. Throws an input error if that is too little.
[[nodiscard]] MatrixPlan plan_matrix(const runtime::Machine& machine, const Workload& workload);

}  // namespace eofkit::analysis
