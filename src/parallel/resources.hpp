// What the machine gives a rank.
#pragma once

#include "parallel/communicator.hpp"

namespace eofkit::parallel {

struct Resources {
  int cores = 1;     ///< This rank's share of the cores that it may run on.
  Index memory = 0;  ///< This rank's share of the bytes that its node, or its control group, has free.
};

/// Collective.
[[nodiscard]] Resources fair_share(const Communicator& comm);

/// The most memory that this process has had resident, in bytes.
[[nodiscard]] Index peak_memory();

/// Whether MPI accepts calls from any thread, one at a time.
[[nodiscard]] bool mpi_allows_threads();

}  // namespace eofkit::parallel
