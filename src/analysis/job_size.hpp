// How much to ask SLURM for.
#pragma once

#include "analysis/matrix_plan.hpp"
#include "runtime/machine.hpp"

namespace eofkit::analysis {

struct Node {
  int cores = 1;
  Index memory = 0;
};

/// What a plan is asked for, where that is not the run at hand.
struct Scenario {
  int ranks = 0;             ///< 0 is open.
  std::optional<Node> node;  ///< By default, one like this.
  Index cap = 0;             ///< On each rank's memory; 0 is its share of the node.
};

struct JobSize {
  Index nodes = 1;
  Index tasks = 1;
  int threads = 1;
  double memory = 0;  ///< For each rank, as is the next.
  double scratch = 0;
};

/// What one of `ranks` may hold at most, on nodes that are filled with them.
[[nodiscard]] Index rank_cap(const Scenario& scenario, int ranks, int threads);

/// For the scenario's ranks, or else for the fewest nodes that hold the matrix, with a rank on each core.
/// `base` is what a rank holds before it reads.
[[nodiscard]] JobSize size_job(const Workload& workload, const Scenario& scenario, Index base);

[[nodiscard]] std::string sbatch_lines(const JobSize& size);
/// For the ranks and threads of the run at hand, on nodes like this.
[[nodiscard]] std::string sbatch_lines(const runtime::Machine& machine, double memory, double scratch);

}  // namespace eofkit::analysis
