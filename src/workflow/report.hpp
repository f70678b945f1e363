// The steps of `eof --report`. Each does nothing for a request without a report.
#pragma once

#include "eofkit/eof.hpp"
#include "workflow/frame.hpp"
#include "workflow/study.hpp"

namespace eofkit::workflow {

/// Throws an input error if the request alone shows that no page can be made. Not collective.
void check_report_option(const EofRequest& request);

/// Collective, and before the long read. Makes sure that the page can be written and replaces no other file
/// of the run, and returns the memory that it will need.
[[nodiscard]] double prepare_for_report(const Frame& frame, const EofRequest& request, const Study& study);

/// Collective, once the modes are in place. An error says that they are, and how to try again.
void report_after_eof(const parallel::Communicator& comm, const EofRequest& request, Journal& journal);

}  // namespace eofkit::workflow
