// Writing a field after some steps of preparation: the `prepare` command. docs/analysis.md defines each
// option.
#pragma once

#include <string>
#include <vector>

#include <mpi.h>

#include "eofkit/input.hpp"
#include "eofkit/preparation.hpp"
#include "eofkit/run.hpp"

namespace eofkit {

/// Must be the same on every rank.
struct PrepareRequest {
  Input input;
  std::string output;  ///< CF NetCDF-4, or a Zarr store if it ends in `.zarr`.
  Preparation preparation = Preparation::none();
  Budget budget;
  int threads = 0;       ///< For each rank; 0 is its share of the cores.
  std::string stats;     ///< Where to write timings and counters as JSON. Empty writes nothing.
  bool explain = false;  ///< Only describe the plan. Nothing is written.
};

/// The same on every rank. The field is in the output.
struct PrepareResult {
  std::string description;  ///< Of what was written, or of the plan. Its wording may change.
  std::vector<std::string> notices;
};

/// Collective. On failure no output appears and an older one is left as it was.
PrepareResult prepare(MPI_Comm comm, const PrepareRequest& request, const Observer& observer = {});

}  // namespace eofkit
