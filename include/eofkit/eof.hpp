// From files to EOFs: the `eof` command. docs/usage.md defines each option and result.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include <mpi.h>

#include "eofkit/input.hpp"
#include "eofkit/preparation.hpp"
#include "eofkit/run.hpp"
#include "eofkit/svd.hpp"

namespace eofkit {

enum class Rotation { none, varimax, promax };

/// Must be the same on every rank.
struct EofRequest {
  Input input;
  std::string output;  ///< CF NetCDF-4, or plain matrices if it ends in `.h5`. Empty writes nothing.
  std::string report;  ///< An HTML page of the modes. Empty writes none.
  Preparation preparation;
  Weights weights = Weights::automatic;
  std::string weight_variable;  ///< "FILE:VAR", for `Weights::variable`.
  Balance balance = Balance::variance;
  SvdOptions svd;
  Rotation rotation = Rotation::none;
  std::string sign;              ///< Of mode 1 at a place: "70N,10W:-".
  std::string maps;              ///< More maps to write: "unit,correlation".
  double effective_samples = 0;  ///< For North's rule; 0 estimates it for each mode.
  std::string
      index;  ///< The name of the index that mode 1 is. It makes 1 mode the default, and allows `.csv`.
  Budget budget;
  Checkpoints checkpoints;
  std::string stats;      ///< Where to write timings and counters as JSON. Empty writes nothing.
  bool explain = false;   ///< Only fill in `EofResult::plan`. A few tiles are read, and nothing is written.
  int explain_ranks = 0;  ///< The number of ranks to plan for; 0 is the communicator's.
  std::string explain_node;    ///< The nodes to suggest a job for, as "CORES,MEMORY". Empty is one like this.
  std::int64_t bootstrap = 0;  ///< How many block resamples give intervals for the eigenvalues; 0 gives none.
  std::int64_t block = 0;      ///< Their length in samples; 0 follows the memory of the modes' series.
  std::int64_t seed = 0;       ///< Of the resamples.
  bool hilbert = false;        ///< Complex EOFs of the analytic signal.
  bool pad = false;            ///< For that, each series goes on at its mean instead of wrapping around.
  std::string embed;           ///< Extended EOFs of "L" or "L,STEP": L lagged copies, STEP samples apart.
};

/// The small results, the same on every rank. The spatial patterns are in the output file.
struct EofResult {
  std::int64_t points = 0;          ///< m, the points used.
  std::int64_t samples = 0;         ///< n, the samples used, or the windows of an embedding.
  double total_variance = 0;        ///< ‖A‖² / (n − 1).
  std::vector<double> eigenvalues;  ///< k values, descending. Under rotation, the modes' variances.
  std::vector<double> variance_fractions;
  std::vector<double> pcs;  ///< n × k, row-major, with unit variance. An ensemble goes member by member.

  // These describe the modes before any rotation.
  std::vector<double> unrotated_eigenvalues;  ///< Empty without one.
  std::vector<double> eigenvalue_errors;      ///< By North's rule.
  std::vector<bool> separated;                ///< From both neighbours, by more than those errors.
  std::vector<double> residuals;

  Weights weights = Weights::none;    ///< Those used for the first variable.
  Solver solver = Solver::automatic;  ///< The method that ran.
  std::int64_t passes = 0;
  std::vector<std::string> notices;
  std::string plan;  ///< For people to read; its wording may change.
  /// The lower and the upper end of each unrotated eigenvalue's central 95%. Empty without a bootstrap.
  std::vector<std::array<double, 2>> eigenvalue_intervals;
  std::int64_t block = 0;             ///< That of its resamples.
  std::vector<double> imaginary_pcs;  ///< Under `hilbert`, where `pcs` are the real parts. Otherwise empty.
  /// Under `embed`, each mode's partner in an oscillation, counted from 1, or else 0. A pair is `separated`
  /// as a whole, and one that the number of modes would cut is completed.
  std::vector<std::int64_t> pairs;
};

/// The request that "nao", "ao", "sam" or "pdo" stands for, without input and output. Throws an input error
/// for another name.
[[nodiscard]] EofRequest index_request(std::string_view name);

/// Collective. On failure no output appears and an older one is left as it was, except that
/// the modes stay if only their report fails.
/// Reading uses one thread on each rank unless MPI provides at least MPI_THREAD_SERIALIZED.
EofResult eof(MPI_Comm comm, const EofRequest& request, const Observer& observer = {});

}  // namespace eofkit
