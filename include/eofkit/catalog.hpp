// Saving what opening many files finds: the `catalog` command. docs/catalogs.md describes it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <mpi.h>

#include "eofkit/input.hpp"
#include "eofkit/run.hpp"

namespace eofkit {

/// Must be the same on every rank.
struct CatalogRequest {
  Input input;  ///< Only its paths count. The other choices are made when the catalog is read.
  std::string
      output;  ///< It ends in `.json`. If it is a catalog already, only new and changed files are read.
  Budget budget;
  int threads = 0;    ///< For each rank, to scan GRIB; 0 is its share of the cores.
  std::string stats;  ///< Where to write timings and counters as JSON. Empty writes nothing.
};

/// The same on every rank.
struct CatalogResult {
  std::int64_t files = 0;
  std::int64_t files_read = 0;      ///< The new and the changed.
  std::vector<std::string> joined;  ///< The variables that xarray finds in the catalog.
  std::string description;          ///< Those three in words, which may change.
  std::vector<std::string> notices;
};

/// Collective. The ranks share out the files. On failure no output appears and an older one is left as it
/// was.
CatalogResult catalog(MPI_Comm comm, const CatalogRequest& request, const Observer& observer = {});

}  // namespace eofkit
