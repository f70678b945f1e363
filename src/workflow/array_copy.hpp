// Copying one variable into a chunked file.
#pragma once

#include "output/chunk_logs.hpp"
#include "output/chunked_file.hpp"
#include "plan/rechunking.hpp"
#include "workflow/copy_list.hpp"

namespace eofkit::workflow {

struct CopyPlan {
  plan::Rechunking blocks;
  int threads = 1;
};

/// The memory that a rank needs for a copy whose target has its chunks.
[[nodiscard]] double least_copy_bytes(const Copy& copy, storage::Compression compression, int ranks);
/// `spare` is at least that.
[[nodiscard]] CopyPlan plan_copy(const Copy& copy, storage::Compression compression, int ranks, int threads,
                                 Index spare);

/// Collective. Fills the file's variable of this number, and returns what this rank read. With
/// `logs`, the chunks that those lack go to them instead.
storage::ReadCounts copy_array(Machine& machine, const Copy& copy, const CopyPlan& plan,
                               output::ChunkedFile& file, output::ChunkLogs* logs, Index variable,
                               const Journal& journal);

}  // namespace eofkit::workflow
