// Maps of a field's regression on some series: the `regress` command. docs/regression.md defines each option.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <mpi.h>

#include "eofkit/input.hpp"
#include "eofkit/preparation.hpp"
#include "eofkit/run.hpp"

namespace eofkit {

/// Which series the field is regressed on.
struct SeriesInput {
  std::string path;  ///< An output with a `pc`, one of `extract`, or a table of time and series.
  std::vector<std::string> names;  ///< Its variables, columns or series; none takes all.
  std::int64_t count = 0;          ///< How many of the leading ones; 0 is all.
  std::string time_dimension;      ///< Its axis or column of time, if that is not recognised.
  std::string point_dimension;     ///< The columns that tell a long table's series apart: "state,division".
  std::vector<double> missing;     ///< Markers of its missing values.
};

/// Must be the same on every rank.
struct RegressRequest {
  SeriesInput series;
  Input input;         ///< With one variable.
  std::string output;  ///< CF NetCDF-4.
  std::string report;  ///< An HTML page of the maps. Empty writes none.
  /// A step in time that is left at its default follows what the file of the series records.
  Preparation preparation;
  /// The steps that keep their defaults even so, by the names of their options, or "all".
  std::vector<std::string> without;
  std::string lags;     ///< "-2:5", in steps. At a positive lag the field comes later.
  double alpha = 0.05;  ///< The false discovery rate of each map.
  Budget budget;
  int threads = 0;       ///< For each rank; 0 is its share of the cores.
  std::string stats;     ///< Where to write timings and counters as JSON. Empty writes nothing.
  bool explain = false;  ///< Only describe the plan. No field data is read and nothing is written.
};

/// The same on every rank. The maps are in the output file.
struct RegressResult {
  std::string description;                    ///< Of what was found, or of the plan. Its wording may change.
  std::vector<std::string> series_names;      ///< Of those that were used.
  std::vector<double> significant_fractions;  ///< Of the tested points: series × lags, row-major.
  std::vector<std::string> notices;
};

/// Collective. On failure no output appears and an older one is left as it was.
RegressResult regress(MPI_Comm comm, const RegressRequest& request, const Observer& observer = {});

}  // namespace eofkit
