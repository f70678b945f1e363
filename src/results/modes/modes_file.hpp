// The files that hold modes. docs/output.md describes both formats.
#pragma once

#include <span>

#include "core/journal.hpp"
#include "io/bytes/staged_file.hpp"
#include "methods/modes.hpp"
#include "transform/sampling.hpp"
#include "transform/transformed_field.hpp"

namespace eofkit::results {

/// Stored as `eofkit_format_version`. Raise it, and add a migration, when a reader would need to know.
/// Version 2 adds the filter, and 3 the kinds of mode besides plain EOFs. A file has the lowest that serves.
inline constexpr int modes_format_version = 3;

/// Ends the names of an embedding's second sample axes: those of all samples that its windows cover.
inline constexpr const char* covered_suffix = "_covered";

/// The seconds from one sample to the next, in modes that have dates and are not plain EOFs.
inline constexpr const char* step_attribute = "step_seconds";

/// The mean over a band of latitudes, with a column for each kept level.
struct Band {
  linalg::Dense anomalies;    ///< At each step.
  linalg::Dense climatology;  ///< For each term of the cycle.
  linalg::Dense points;       ///< How many that is the mean of.
};

/// What a part's terms are.
struct TermLayout {
  cf::AnnualCycle cycle;
  bool has_trend = false;
  bool has_scale = false;
  double trend_origin = 0;  ///< As `cf::years_at` counts, or without dates in the units of time.

  [[nodiscard]] Index trend_column() const { return cycle.terms(); }
  [[nodiscard]] Index scale_column() const { return cycle.terms() + (has_trend ? 1 : 0); }
  [[nodiscard]] Index size() const { return scale_column() + (has_scale ? 1 : 0); }
  void serialize(auto& archive) { archive(cycle, has_trend, has_scale, trend_origin); }
};

struct ExtraMaps {
  bool unit = false;
  bool correlation = false;
};

struct Analysis {
  std::span<const transform::TransformedField> fields;  ///< One for each part of the modes.
  const transform::Sampling& sampling;                  ///< With a sample for each column of X.
  const methods::Modes& modes;
  TermLayout terms;
  std::span<const Band> bands;  ///< One for each field, or none.
  ExtraMaps maps;               ///< For plain EOFs only.
  /// Needed on rank 0 only. The writers add what the form of the modes says, unless they are plain EOFs.
  Attributes provenance;
};

/// The least that the NetCDF file takes.
[[nodiscard]] double modes_file_bytes(const methods::ModeForm& form, Index points, Index samples, Index modes,
                                      const TermLayout& terms);

/// How the intervals of a bootstrap were found.
[[nodiscard]] Attributes describe_intervals(const methods::Intervals& intervals);

/// What a writer holds on a rank, besides the modes. A complex mode counts as three.
[[nodiscard]] double writing_bytes(Index samples, Index modes, Index ranks);

/// Collective, both. `file` is null except on rank 0, and is left for the caller to commit. They return how
/// many ranks wrote maps or rows. Only the first takes modes other than plain EOFs.
Index write_netcdf(const parallel::Communicator& comm, const io::StagedFile* file, const Analysis& analysis,
                   const Journal& journal);
Index write_matrices(const parallel::Communicator& comm, const io::StagedFile* file, const Analysis& analysis,
                     const Journal& journal);

/// For one rank. The series alone, as CSV or Parquet. The last two are those of `write_pcs_as_table`.
void write_series_alone(const io::StagedFile& file, const Analysis& analysis, const std::string& name = {},
                        const std::string& remark = {});

/// Collective. Plain EOFs as a folder of three Parquet tables, which rank 0 writes.
Index write_tables(const parallel::Communicator& comm, const io::StagedFile* file, const Analysis& analysis,
                   const Journal& journal);

}  // namespace eofkit::results
