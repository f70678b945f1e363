#pragma once

#include "core/journal.hpp"
#include "io/remote/network.hpp"
#include "parallel/collective_call.hpp"

namespace eofkit::runtime {

/// Collective. The door of a command. `parse` turns the request into values, and refuses what is wrong
/// whatever the data. `run` does the work. The result gets the notices.
template <class Request, class Spec, class Result>
Result run_command(MPI_Comm comm, const Request& request, const Observer& observer,
                   Spec (*parse)(const Request&),
                   Result (*run)(const parallel::Communicator&, const Spec&, Journal&)) {
  const io::remote::Scope network;
  Result result;
  parallel::collective_call(comm, [&](const parallel::Communicator& own) {
    Journal journal(own.is_root() ? observer : Observer());
    result = run(own, own.agree([&] { return parse(request); }), journal);
    if constexpr (requires { result.notices; })
      result.notices = own.from_root([&] { return journal.notices(); });
  });
  return result;
}

}  // namespace eofkit::runtime
