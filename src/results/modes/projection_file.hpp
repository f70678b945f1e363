// The NetCDF output of `project`. docs/modes.md describes it.
#pragma once

#include "methods/projection/own_patterns.hpp"
#include "results/modes/saved_modes.hpp"

namespace eofkit::results {

/// The patterns that other data has for the series of saved modes.
struct OwnPatterns {
  linalg::TallMatrix values;               ///< A row for each of this rank's points.
  std::vector<std::vector<Index>> points;  ///< Of each variable, on its saved grid.
  methods::PatternCorrelations correlations;
  std::vector<double> variances;  ///< Their weighted sums of squares: what each series alone explains.
};

struct ProjectionResults {
  const SavedModes& saved;
  const dataset::Field& source;
  const dataset::Timeline& timeline;  ///< Of the rows of the series.
  linalg::ConstView series;
  std::span<const double> variances;
  std::span<const double> fractions;
  double total_variance = 0;
  const OwnPatterns& patterns;
  Attributes provenance;  ///< Needed on rank 0 only.
};

/// Collective. It copies the saved patterns too, so that a report needs no other file. `file` is null except
/// on rank 0, and is left for the caller to commit.
void write_projection(const parallel::Communicator& comm, const io::StagedFile* file,
                      const ProjectionResults& projection, const Journal& journal);

/// For one rank. The series alone, as CSV or Parquet.
void write_projected_series(const io::StagedFile& file, const ProjectionResults& projection);

}  // namespace eofkit::results
