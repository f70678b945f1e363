// What the machine gives a rank.
#pragma once

#include "parallel/communicator.hpp"

namespace eofkit::parallel {

struct Resources {
  int cores = 1;       ///< This rank's share of the cores that it may run on.
  Index memory = 0;    ///< This rank's share of the bytes that its node, control group or SLURM job has left.
  int node_ranks = 1;  ///< This one included.
  int node_cores = 1;  ///< Those that the ranks of the node may use between them.
};

/// Collective.
[[nodiscard]] Resources fair_share(const Communicator& comm);

/// Collective.
[[nodiscard]] bool shares_node_with_root(const Communicator& comm);

/// Collective. Runs `work` with the ranks of this node. It must not throw.
void with_node(const Communicator& comm, const std::function<void(const Communicator&)>& work);

/// The physical memory of this node, in bytes.
[[nodiscard]] Index node_memory();

/// Gives the system what the allocator holds but does not use.
void release_free_memory();

/// The bytes that this process has resident, after that.
[[nodiscard]] Index resident_memory();

/// The most memory that this process has had resident, in bytes.
[[nodiscard]] Index peak_memory();

/// Whether MPI accepts calls from any thread, one at a time.
[[nodiscard]] bool mpi_allows_threads();

}  // namespace eofkit::parallel
