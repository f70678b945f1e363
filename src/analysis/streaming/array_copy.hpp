// Copying variables into a chunked file, one after another.
#pragma once

#include "analysis/streaming/copy_list.hpp"
#include "load/plan/rechunking.hpp"
#include "results/writers/chunk_logs.hpp"
#include "results/writers/chunked_file.hpp"
#include "runtime/memory_plan.hpp"

namespace eofkit::analysis {

struct CopyPlan {
  plan::Rechunking blocks;
  int threads = 1;
  runtime::MemoryPlan memory;
};

/// Collective. A plan for each copy that has values, by its number. They run one after another, beside the
/// `output`. Their targets have their chunks.
[[nodiscard]] std::map<Index, CopyPlan> plan_copies(const runtime::Machine& machine,
                                                    std::span<const Copy> copies, io::Compression compression,
                                                    const Footprint& output);

/// Collective. Fills the file's variables, and returns what this rank read. With `logs`, the chunks that
/// those lack go to them first, and from there all go to the file.
io::ReadCounts copy_arrays(runtime::Machine& machine, std::span<const Copy> copies,
                           const std::map<Index, CopyPlan>& plans, results::ChunkedFile& file,
                           results::ChunkLogs* logs, const Journal& journal);

}  // namespace eofkit::analysis
