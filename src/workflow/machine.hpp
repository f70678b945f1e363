#pragma once

#include "linalg/blas.hpp"
#include "parallel/resources.hpp"
#include "parallel/thread_pool.hpp"

namespace eofkit::workflow {

/// What a rank computes with, for the length of one call.
struct Machine {
  /// Collective. With 0 `threads`, takes one for each core of the rank's share.
  Machine(const parallel::Communicator& communicator, int threads)
      : comm(communicator),
        resources(parallel::fair_share(comm)),
        pool(threads > 0 ? threads : resources.cores) {}

  const parallel::Communicator& comm;
  parallel::Resources resources;
  linalg::SerialBlas serial_blas;
  parallel::ThreadPool pool;
};

}  // namespace eofkit::workflow
