#include "parallel/collective_call.hpp"

#include <cstdio>

namespace eofkit::parallel {

void collective_call(MPI_Comm comm, const std::function<void(const Communicator&)>& body) {
  int started = 0;
  int stopped = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&stopped);
  if (started == 0 || stopped != 0) throw failure("MPI is not running. Call MPI_Init before eofkit.");

  MPI_Comm duplicate = MPI_COMM_NULL;
  MPI_Comm_dup(comm, &duplicate);
  MPI_Comm_set_errhandler(duplicate, MPI_ERRORS_ARE_FATAL);  // So no MPI call needs its result checked.
  const Communicator own(duplicate);
  std::exception_ptr fault;
  try {
    body(own);
  } catch (const SharedError&) {
    fault = std::current_exception();
  } catch (...) {
    fault = std::current_exception();
    if (own.size() > 1) {
      const Error error = as_error(fault);
      fmt::print(stderr, "eofkit: error on rank {}: {}\n", own.rank(), error.what());
      MPI_Abort(comm, static_cast<int>(error.kind()));
    }
  }
  MPI_Comm_free(&duplicate);
  if (fault) throw as_error(fault);
}

}  // namespace eofkit::parallel
