#pragma once

#include "core/journal.hpp"
#include "parallel/collective_call.hpp"

namespace eofkit::runtime {

/// Collective. The entry of a command: `check(request)` refuses what is wrong in the request alone, and then
/// `run(comm, request, journal)` gives the result.
template <class Request, class Run>
auto run_command(MPI_Comm comm, const Request& request, const Observer& observer,
                 void (*check)(const Request&), Run run) {
  std::invoke_result_t<Run, const parallel::Communicator&, const Request&, Journal&> result;
  parallel::collective_call(comm, [&](const parallel::Communicator& own) {
    Journal journal(own.is_root() ? observer : Observer());
    own.agree([&] { check(request); });
    result = run(own, request, journal);
  });
  return result;
}

}  // namespace eofkit::runtime
