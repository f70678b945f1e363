// The files that hold coupled modes. docs/output.md describes them.
#pragma once

#include "methods/coupled/modes.hpp"
#include "results/modes/modes_file.hpp"

namespace eofkit::results {

/// How one of the two fields was made.
struct CoupledInput {
  std::span<const transform::TransformedField> fields;  ///< One for each part of its side of the modes.
  const transform::Sampling& sampling;                  ///< With all its samples, paired or not.
  TermLayout terms;
  std::span<const Band> bands;  ///< One for each field, or none.
  Attributes preparation;       ///< From `analysis::record_preparation`. Needed on rank 0 only.
};

struct CoupledAnalysis {
  const methods::CoupledModes& modes;  ///< With the parts of both sides.
  CoupledInput left;
  CoupledInput right;
  std::string method;  ///< "mca" or "cca".
  Index lag = 0;
  Attributes provenance;  ///< Of the run, with the method's options. Needed on rank 0 only.
};

/// The least that the NetCDF file takes for one side.
[[nodiscard]] double coupled_file_bytes(Index points, Index samples, Index modes, const TermLayout& terms);

/// Collective. `file` is null except on rank 0, and is left for the caller to commit. It holds the
/// `writing_bytes` of twice the modes, and returns how many ranks wrote maps.
Index write_coupled_netcdf(const parallel::Communicator& comm, const io::StagedFile* file,
                           const CoupledAnalysis& analysis, const Journal& journal);

/// For one rank. The series alone, as CSV or Parquet, at the dates of the left field.
void write_coupled_table(const io::StagedFile& file, const CoupledAnalysis& analysis);

}  // namespace eofkit::results
