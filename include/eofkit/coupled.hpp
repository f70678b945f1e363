// The modes that two fields share: the `mca` and `cca` commands. docs/coupled.md defines each option and
// result.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <mpi.h>

#include "eofkit/input.hpp"
#include "eofkit/preparation.hpp"
#include "eofkit/run.hpp"
#include "eofkit/svd.hpp"

namespace eofkit {

/// One of the two fields, with all that is chosen for it alone. The members are as in `Preparation` and
/// `EofRequest`.
struct CoupledField {
  Input input;  ///< A `time` or a `sample_dimension` that only one field has serves both.
  std::string multiply;
  Vertical vertical = Vertical::none;
  std::string to_grid;
  RegridOptions regrid;
  Weights weights = Weights::automatic;
  std::string weight_variable;
  Balance balance = Balance::variance;  ///< Among this field's variables.
};

/// What both commands take. It must be the same on every rank.
struct CoupledRequest {
  CoupledField left;
  CoupledField right;
  std::string output;       ///< CF NetCDF-4, or the series as `.csv` or `.parquet`. Empty writes nothing.
  std::string report;       ///< An HTML page of the modes. Empty writes none.
  Preparation preparation;  ///< For both fields, without the steps that `CoupledField` has.
  std::int64_t lag = 0;     ///< Pairs the left field at t with the right one so many samples later.
  SvdOptions svd;           ///< `modes` counts coupled modes, and `variance` is of the squared covariance.
  Budget budget;
  Checkpoints checkpoints;
  std::string stats;     ///< Where to write timings and counters as JSON. Empty writes nothing.
  bool explain = false;  ///< Only fill in `CoupledResult::plan`, as in `EofRequest`.
  int explain_ranks = 0;
  std::string explain_node;
};

struct McaRequest : CoupledRequest {
  std::int64_t surrogates = 0;  ///< How many fields with random phases to test the modes against.
  std::int64_t seed = 0;        ///< Of those phases.
};

/// Whose PCs are scaled to unit variance. `left` gives redundancy analysis.
enum class Whiten { both, left };

/// By default all the modes are kept, which are as many as the fewer PCs.
struct CcaRequest : CoupledRequest {
  std::int64_t left_pcs = 0;  ///< How many PCs stand for each field. Both must be given.
  std::int64_t right_pcs = 0;
  Whiten whiten = Whiten::both;
};

/// The small results, the same on every rank. The spatial patterns are in the output file.
struct CoupledResult {
  struct Side {
    std::int64_t points = 0;  ///< Those used.
    std::vector<double> pcs;  ///< Samples × modes, row-major, with unit variance.
  };

  std::int64_t samples = 0;  ///< The pairs of a left and a right sample.
  Side left;
  Side right;
  std::vector<double> singular_values;  ///< One for each mode, descending.
  std::vector<double> squared_covariance_fractions;
  std::vector<double> correlations;  ///< Of each mode's two series.
  std::vector<double> residuals;
  std::vector<double> p_values;  ///< Empty without surrogates.
  std::vector<std::string> notices;
  std::string plan;  ///< For people to read; its wording may change.
};

/// Collective, both: maximum covariance analysis and canonical correlation analysis. On failure they leave
/// the outputs as `eof` does.
CoupledResult mca(MPI_Comm comm, const McaRequest& request, const Observer& observer = {});
CoupledResult cca(MPI_Comm comm, const CcaRequest& request, const Observer& observer = {});

}  // namespace eofkit
