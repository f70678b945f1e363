#pragma once

#include <functional>

#include "parallel/communicator.hpp"

namespace eofkit::parallel {

/// The frame of every public function. Runs `body` on a duplicate of `comm`, so that its messages cannot
/// meet the caller's. A SharedError passes to the caller. Any other exception has left ranks waiting in a
/// collective, so with several ranks it is printed and the job is aborted.
void collective_call(MPI_Comm comm, const std::function<void(const Communicator&)>& body);

}  // namespace eofkit::parallel
