// What is in some files, from metadata and coordinates alone: the `info` command.
#pragma once

#include <string>

#include <mpi.h>

#include "eofkit/input.hpp"
#include "eofkit/run.hpp"

namespace eofkit {

/// Must be the same on every rank.
struct InfoRequest {
  Input input;
  bool json = false;  ///< Describe in JSON, with the keys that docs/inputs.md lists, and not in words.
  Budget budget;
};

struct InfoResult {
  std::string description;  ///< The same on every rank.
};

/// Collective. The ranks share out the files.
InfoResult info(MPI_Comm comm, const InfoRequest& request, const Observer& observer = {});

}  // namespace eofkit
