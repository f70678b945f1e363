// How `eof` divides a rank's memory, from metadata alone.
#pragma once

#include "eofkit/svd.hpp"
#include "read/load.hpp"
#include "solve/cost_model.hpp"

namespace eofkit::workflow {

/// Sizes are bytes on one rank, for the case that every selected point is valid.
struct EofPlan {
  double least = 0;     ///< The memory with which it works at all. With less, the rest means nothing.
  double resident = 0;  ///< That with which it needs no disk.

  solve::Job job;
  Solver solver = Solver::automatic;
  solve::Estimate cost;

  double matrix = 0;
  double overflow = 0;  ///< The part of the matrix that is streamed.
  double patterns = 0;
  bool patterns_fit = true;       ///< Otherwise they go to scratch too.
  bool has_whole_series = false;  ///< In each tile, so that the overflow can stay in the source.

  Index tile_limit = 0;
  Index reading_threads = 1;
  Index resident_rows_bytes = 0;
  Index most_rows = 0;
  Index band_rows = 1;
  Index panel_rows = 1;
};

/// `spare` is what a rank may allocate.
[[nodiscard]] EofPlan plan_eof(const dataset::Field& field, const SvdOptions& options, int ranks, int threads,
                               Index spare);

/// Whether the overflow is best left in the source. Filtered chunks are better decoded once, into scratch.
[[nodiscard]] inline bool streams_from_source(const EofPlan& plan, const dataset::Field& field) {
  return plan.has_whole_series && std::ranges::none_of(field.files, &dataset::SourceFile::filtered);
}

}  // namespace eofkit::workflow
