// The steps of `eof --report`. Each does nothing for a request without a report.
#pragma once

#include "analysis/pipeline.hpp"
#include "eofkit/eof.hpp"
#include "runtime/run_context.hpp"

namespace eofkit::commands {

/// The NetCDF modes that the page is drawn from, where the output is something else. It is never committed.
/// Null except on rank 0.
using DraftModes = std::unique_ptr<io::StagedFile>;
[[nodiscard]] bool needs_draft_modes(const EofRequest& request);

/// Throws an input error unless the name is that of a page. Not collective.
void check_page_name(const std::string& path);

/// Collective, and before the long read. Makes sure that the page can be written and replaces no other file
/// of the run, and returns the memory that it will need.
[[nodiscard]] Footprint prepare_for_report(const runtime::RunContext& context, const EofRequest& request,
                                           const analysis::Pipeline& pipeline);

/// Collective, once the output is in place. An error says that it is, and any way to try again.
void report_after_eof(const parallel::Communicator& comm, const EofRequest& request, const DraftModes& draft,
                      Journal& journal);

}  // namespace eofkit::commands
