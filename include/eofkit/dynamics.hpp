// How a field's leading PCs change in time: the `pop` and `lfca` commands. docs/dynamics.md defines each
// option and result.
#pragma once

#include <complex>
#include <cstdint>
#include <string>
#include <vector>

#include <mpi.h>

#include "eofkit/input.hpp"
#include "eofkit/preparation.hpp"
#include "eofkit/run.hpp"
#include "eofkit/svd.hpp"

namespace eofkit {

/// What both commands take. It must be the same on every rank. Members without a comment are as in
/// `EofRequest`.
struct DynamicsRequest {
  Input input;
  std::string output;  ///< CF NetCDF-4, or the series as `.csv` or `.parquet`. Empty writes nothing.
  std::string report;
  Preparation preparation;
  Weights weights = Weights::automatic;
  std::string weight_variable;
  Balance balance = Balance::variance;
  std::int64_t pcs = 0;  ///< How many PCs stand for the field. It must be given.
  /// How the PCs are found. `modes` counts those that are kept, by default all, and `variance` must be 0.
  SvdOptions svd;
  Budget budget;
  Checkpoints checkpoints;
  std::string stats;
  bool explain = false;
  int explain_ranks = 0;
  std::string explain_node;
};

struct PopRequest : DynamicsRequest {
  std::int64_t lag = 1;  ///< The steps from which to which the PCs are predicted.
};

struct LfcaRequest : DynamicsRequest {
  std::string cutoff;  ///< Longer periods count as slow: "120" steps, "90d" or "10y". It must be given.
};

/// The small results, the same on every rank. The spatial patterns are in the output file.
struct DynamicsResult {
  std::int64_t points = 0;                 ///< m, the points used.
  std::int64_t samples = 0;                ///< n, the samples used.
  double total_variance = 0;               ///< Weighted, of the whole field.
  std::vector<double> variance_fractions;  ///< Of that, for each of the k modes alone.
  double step_days = 0;                    ///< The length of a step. 0 without dates, as is the next.
  double step_years = 0;                   ///< The same in mean years of the field's calendar.
  std::vector<std::string> notices;
  std::string plan;  ///< For people to read; its wording may change.
};

/// The least damped mode is first. A complex one is followed by its conjugate.
struct PopResult : DynamicsResult {
  std::vector<std::complex<double>> multipliers;  ///< pc[t + lag] ≈ multiplier × pc[t].
  std::vector<double> periods;                    ///< In steps. Infinite for a mode that only decays.
  std::vector<double> e_folding_times;            ///< In steps. Negative for a mode that grows.
  std::vector<std::complex<double>> pcs;          ///< n × k, row-major, with unit variance.
};

struct LfcaResult : DynamicsResult {
  double cutoff_steps = 0;
  std::vector<double> ratios;        ///< Of each series' slow variance to all of it, descending.
  std::vector<double> pcs;           ///< n × k, row-major, with unit variance.
  std::vector<double> filtered_pcs;  ///< Their slow parts.
};

/// Collective, both: principal oscillation patterns and low-frequency component analysis. On failure they
/// leave the outputs as `eof` does.
PopResult pop(MPI_Comm comm, const PopRequest& request, const Observer& observer = {});
LfcaResult lfca(MPI_Comm comm, const LfcaRequest& request, const Observer& observer = {});

}  // namespace eofkit
