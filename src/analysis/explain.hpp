#pragma once

#include <string>

#include "analysis/job_size.hpp"
#include "runtime/machine.hpp"

namespace eofkit::analysis {

/// Collective. The plan of an analysis, on the machine unless the scenario gives ranks or nodes, and the job
/// to ask for.
[[nodiscard]] std::string explain(runtime::Machine& machine, const Workload& workload,
                                  const Scenario& scenario, std::span<const std::string> weights);

/// The same for a command that makes a streaming pass. Not collective.
[[nodiscard]] std::string explain_query(const runtime::Machine& machine, const load::ColumnSource& source,
                                        const runtime::MemoryPlan& memory);

}  // namespace eofkit::analysis
