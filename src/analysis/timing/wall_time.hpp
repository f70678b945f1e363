#pragma once

#include "analysis/matrix_plan.hpp"
#include "analysis/timing/rates.hpp"

namespace eofkit::analysis {

/// What was measured for a workload.
struct Rates {
  /// Collective.
  Rates(runtime::Machine& machine, const Workload& workload, Index spare);

  CoreRates cores;
  SourceRates source;  ///< Of all variables.
};

/// How long a plan should take on cores like these, in words. It assumes that storage keeps up with all of
/// them.
[[nodiscard]] std::string describe_time(const Workload& workload, const MatrixPlan& plan, const Rates& rates);

}  // namespace eofkit::analysis
