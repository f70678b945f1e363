// Series and statistics in one streaming pass: the `extract` and `stats` commands. docs/queries.md defines
// each option.
#pragma once

#include <string>
#include <vector>

#include <mpi.h>

#include "eofkit/input.hpp"
#include "eofkit/preparation.hpp"
#include "eofkit/run.hpp"

namespace eofkit {

/// Must be the same on every rank. It asks either for places or for the mean.
struct ExtractRequest {
  Input input;
  std::string output;               ///< CSV if it ends in `.csv`, otherwise CF NetCDF-4.
  std::vector<std::string> places;  ///< "12.5S,130.8E".
  std::string stations;             ///< A text table of more places, with their names.
  bool mean = false;                ///< The weighted mean of the selection.
  Weights weights = Weights::automatic;
  std::string weight_variable;  ///< "FILE:VAR", for `Weights::variable`.
  Budget budget;
  int threads = 0;       ///< For each rank; 0 is its share of the cores.
  std::string stats;     ///< Where to write timings and counters as JSON. Empty writes nothing.
  bool explain = false;  ///< Only describe the plan. No field data is read and nothing is written.
  Preparation preparation = Preparation::none();
};

/// What the samples are grouped by. A season or a month pools all years.
enum class Grouping { none, month, season, year };

/// Must be the same on every rank. The members are as above.
struct StatsRequest {
  Input input;
  std::string output;  ///< CF NetCDF-4.
  Grouping by = Grouping::none;
  Budget budget;
  int threads = 0;
  std::string stats;
  bool explain = false;
  Preparation preparation = Preparation::none();
};

/// The same on every rank. The numbers are in the output file.
struct QueryResult {
  std::string description;  ///< Of what was written, or of the plan. Its wording may change.
  std::vector<std::string> notices;
};

/// Collective, both. On failure no output appears and an older one is left as it was.
QueryResult extract(MPI_Comm comm, const ExtractRequest& request, const Observer& observer = {});
QueryResult stats(MPI_Comm comm, const StatsRequest& request, const Observer& observer = {});

}  // namespace eofkit
