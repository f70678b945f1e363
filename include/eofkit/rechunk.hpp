// The same values in another chunk layout: the `rechunk` command. docs/rechunking.md defines each option.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <mpi.h>

#include "eofkit/input.hpp"
#include "eofkit/run.hpp"

namespace eofkit {

/// Must be the same on every rank.
struct RechunkRequest {
  Input input;                 ///< It may name several variables. With none, every field is copied.
  std::string output;          ///< Zarr if it ends in `.zarr`, otherwise NetCDF-4 or HDF5.
  std::string chunks;          ///< "time=-1,lat=30", or "eof".
  std::string codec = "auto";  ///< "none", or "deflate", "zstd" or "blosc", with ":LEVEL" if wanted.
  int zarr_format = 3;
  Budget budget;
  Checkpoints checkpoints;
  int threads = 0;       ///< For each rank; 0 is its share of the cores.
  std::string stats;     ///< Where to write timings and counters as JSON. Empty writes nothing.
  bool explain = false;  ///< Only fill in the result. No field data is read and nothing is written.
};

/// The same on every rank.
struct RechunkResult {
  std::string description;  ///< Of each field's new layout and its route there. Its wording may change.
  std::vector<std::string> notices;
};

/// Collective. On failure no output appears and an older one is left as it was.
RechunkResult rechunk(MPI_Comm comm, const RechunkRequest& request, const Observer& observer = {});

}  // namespace eofkit
