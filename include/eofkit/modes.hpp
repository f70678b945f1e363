// Using the modes that `eof` saved: the `project`, `reconstruct` and `report` commands. docs/modes.md and
// docs/report.md define each option.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <mpi.h>

#include "eofkit/input.hpp"
#include "eofkit/preparation.hpp"
#include "eofkit/run.hpp"

namespace eofkit {

/// Whose mean, climatology and trend are removed from projected data.
enum class Climatology { saved, own };

/// Which field of coupled modes is meant. `project` finds that out where the data leaves no doubt.
enum class Side { automatic, left, right };

/// Must be the same on every rank.
struct ProjectRequest {
  std::string modes;   ///< A NetCDF output of `eof`, `pop`, `lfca`, `mca` or `cca`.
  Input input;         ///< Variables stand for the saved ones, in their order.
  std::string output;  ///< CSV if it ends in `.csv`, otherwise CF NetCDF-4. Empty writes nothing.
  Climatology climatology = Climatology::saved;
  std::string base;     ///< For `Climatology::own`, in place of the saved period.
  bool regrid = false;  ///< Take input on another grid onto the saved one.
  Budget budget;
  int threads = 0;       ///< For each rank; 0 is its share of the cores.
  std::string stats;     ///< Where to write timings and counters as JSON. Empty writes nothing.
  bool explain = false;  ///< Only fill in `ProjectResult::plan`.
  RegridOptions regrid_options;
  /// Each "FACTOR[,OFFSET]", after "VAR=" for one of several variables: what takes the data to the units that
  /// the input of the modes had. By default that follows from the units of both.
  std::vector<std::string> conversions;
  std::string report;  ///< An HTML page of both sets of patterns. Empty writes none.
  Side side = Side::automatic;
};

/// The same on every rank.
struct ProjectResult {
  std::int64_t samples = 0;                ///< For extended EOFs, the windows.
  std::vector<double> pcs;                 ///< Samples × modes, row-major. NaN where points are too few.
  double total_variance = 0;               ///< Of the new data, with the saved weights.
  std::vector<double> variances;           ///< The part of that which each mode explains.
  std::vector<double> variance_fractions;  ///< The same as fractions.
  std::vector<std::string> notices;
  std::string plan;  ///< For people to read; its wording may change.
  /// Of the new data's own patterns with the saved ones, or NaN. Empty if the only output is a table.
  std::vector<double> pattern_correlations;
  std::vector<double> imaginary_pcs;  ///< Of complex modes, whose real parts are `pcs`. Otherwise empty.
};

/// Must be the same on every rank.
struct ReconstructRequest {
  std::string modes;       ///< A NetCDF output of `eof`, `pop`, `lfca`, `mca` or `cca`.
  std::string output;      ///< CF NetCDF-4.
  std::int64_t count = 0;  ///< How many of the leading modes to use; 0 is all.
  std::string time;        ///< A period, as for `Input::time`.
  bool anomalies = false;  ///< Leave out the mean, climatology, band mean and trend.
  Budget budget;
  int threads = 0;
  std::string stats;
  Side side = Side::automatic;  ///< Coupled modes need one.
  std::string only;             ///< In place of `count`, the modes to use, from 1: "3,4" or "1,5:8".
};

/// The same on every rank. The field is in the output file.
struct ReconstructResult {
  std::string description;  ///< Of what was written. Its wording may change.
  std::vector<std::string> notices;
};

/// Must be the same on every rank.
struct ReportRequest {
  std::string modes;       ///< A NetCDF output of `eof` or `project`.
  std::string output;      ///< One self-contained page, whose name ends in `.html`.
  std::int64_t count = 0;  ///< How many of the leading modes to draw; 0 is up to 10.
  Budget budget;
};

/// The same on every rank.
struct ReportResult {
  std::string description;  ///< Of what was written. Its wording may change.
  std::vector<std::string> notices;
};

/// Collective, all. On failure no output appears and an older one is left as it was.
ProjectResult project(MPI_Comm comm, const ProjectRequest& request, const Observer& observer = {});
ReconstructResult reconstruct(MPI_Comm comm, const ReconstructRequest& request,
                              const Observer& observer = {});
ReportResult report(MPI_Comm comm, const ReportRequest& request, const Observer& observer = {});

}  // namespace eofkit
