// Copying one variable into a chunked file.
#pragma once

#include "commands/copy_list.hpp"
#include "load/plan/rechunking.hpp"
#include "results/writers/chunk_logs.hpp"
#include "results/writers/chunked_file.hpp"

namespace eofkit::commands {

struct CopyPlan {
  plan::Rechunking blocks;
  int threads = 1;
};

/// The memory that a rank needs for a copy whose target has its chunks.
[[nodiscard]] double least_copy_bytes(const Copy& copy, io::Compression compression, int ranks);
/// `spare` is at least that.
[[nodiscard]] CopyPlan plan_copy(const Copy& copy, io::Compression compression, int ranks, int threads,
                                 Index spare);

/// Collective. Fills the file's variable of this number, and returns what this rank read. With
/// `logs`, the chunks that those lack go to them instead.
io::ReadCounts copy_array(runtime::Machine& machine, const Copy& copy, const CopyPlan& plan,
                          results::ChunkedFile& file, results::ChunkLogs* logs, Index variable,
                          const Journal& journal);

}  // namespace eofkit::commands
