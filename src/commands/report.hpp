// The steps of --report, for `eof` and `project`. Each does nothing if the name of the page is empty.
#pragma once

#include "analysis/pipeline.hpp"
#include "runtime/run_context.hpp"

namespace eofkit::commands {

/// The NetCDF file that the page is drawn from, where the output is something else. It is never committed.
/// Null except on rank 0.
using DraftModes = std::unique_ptr<io::StagedFile>;
[[nodiscard]] bool needs_draft_modes(const spec::Run& run, const std::string& page);

/// Throws an input error unless the name is that of a page. Not collective.
void check_page_name(const std::string& path);

/// Collective, and before the long read. Makes sure that the page can be written and replaces no other file
/// of the run, and returns the memory that it will need.
[[nodiscard]] Footprint prepare_for_report(const runtime::RunContext& context, const std::string& page,
                                           const analysis::Pipeline& pipeline);

/// Collective, once the output is in place. An error starts with `what_failed`, which says that it is, and
/// gives any way to try again.
void report_afterwards(const parallel::Communicator& comm, const spec::Run& run, const std::string& page,
                       const DraftModes& draft, std::string_view what_failed, Journal& journal);

}  // namespace eofkit::commands
