// From files to EOFs: the `eof` command. docs/usage.md defines each option and result.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <mpi.h>

#include "eofkit/input.hpp"
#include "eofkit/run.hpp"
#include "eofkit/svd.hpp"

namespace eofkit {

/// What to do with points that are missing in some samples.
enum class Gaps { mean, drop, error };

/// What is removed from each point's series.
enum class Anomaly { mean, none };

/// Must be the same on every rank.
struct EofRequest {
  Input input;
  std::string output;  ///< CF NetCDF-4, or plain matrices if it ends in `.h5`. Empty writes nothing.
  Gaps gaps = Gaps::mean;
  double min_valid = 0.5;  ///< The fraction of samples in which a point must be valid to be kept.
  Anomaly anomaly = Anomaly::mean;
  Weights weights = Weights::automatic;
  std::string weight_variable;  ///< "FILE:VAR", for `Weights::variable`.
  SvdOptions svd;
  Budget budget;
  std::string stats;      ///< Where to write timings and counters as JSON. Empty writes nothing.
  bool explain = false;   ///< Only fill in `EofResult::plan`. No field data is read and nothing is written.
  int explain_ranks = 0;  ///< The number of ranks to plan for; 0 is the communicator's.
};

/// The small results, the same on every rank. The spatial patterns are in the output file.
struct EofResult {
  std::int64_t points = 0;          ///< m, the points used.
  std::int64_t samples = 0;         ///< n, the samples used.
  double total_variance = 0;        ///< ‖A‖² / (n − 1).
  std::vector<double> eigenvalues;  ///< k values, descending.
  std::vector<double> variance_fractions;
  std::vector<double> eigenvalue_errors;  ///< By North's rule.
  std::vector<double> residuals;
  std::vector<double> pcs;  ///< n × k, row-major, with unit variance. An ensemble goes member by member.
  Weights weights = Weights::none;    ///< The weights that were used.
  Solver solver = Solver::automatic;  ///< The method that ran.
  std::int64_t passes = 0;
  std::vector<std::string> notices;
  std::string plan;  ///< For people to read; its wording may change.
};

/// Collective. On failure no output appears and an older one is left as it was.
/// Reading uses one thread on each rank unless MPI provides at least MPI_THREAD_SERIALIZED.
EofResult eof(MPI_Comm comm, const EofRequest& request, const Observer& observer = {});

}  // namespace eofkit
