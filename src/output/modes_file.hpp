// The files that hold modes. docs/output.md describes both formats.
#pragma once

#include <span>

#include "core/journal.hpp"
#include "dataset/field.hpp"
#include "modes/modes.hpp"
#include "storage/staged_file.hpp"

namespace eofkit::output {

/// Stored as `eofkit_format_version`. Raise it, and add a migration, when a reader would need to know.
inline constexpr int modes_format_version = 1;

struct Analysis {
  const dataset::Field& field;
  std::span<const dataset::Sample> samples;  ///< Those used, one for each row of V.
  const modes::Modes& modes;
  Attributes provenance;  ///< Needed on rank 0 only.
};

/// Collective, both. `file` is null except on rank 0, and is left for the caller to commit.
void write_netcdf(const parallel::Communicator& comm, const storage::StagedFile* file,
                  const Analysis& analysis, const Journal& journal);
void write_matrices(const parallel::Communicator& comm, const storage::StagedFile* file,
                    const Analysis& analysis, const Journal& journal);

}  // namespace eofkit::output
