// Which data a command reads. docs/inputs.md defines each choice, and the texts are those of its options.
#pragma once

#include <string>
#include <vector>

namespace eofkit {

/// What to do when two steps have the same time.
enum class Overlap { error, first, last };

/// Whether values outside a variable's valid range are missing. `automatic` refuses a range that cuts into
/// the data.
enum class ValidRange { automatic, apply, ignore };

/// Where in its period a step without bounds is stamped.
enum class TimeStamp { automatic, start, end };

/// How `eof` and `project` read a single HDF5 matrix: through MPI-IO in one of two ways, or like any other
/// file.
enum class Io { independent, collective, posix };

/// What to make of GRIB's sums and means that restart with each forecast: refuse them, take each less the one
/// before, take that per second, or take them as they are.
enum class Accumulations { error, difference, rate, keep };

enum class Weights { automatic, none, coslat, area, volume, variable };

/// An empty text leaves its choice open.
struct Input {
  std::vector<std::string> paths;      ///< Files, Zarr stores, folders, globs or `@list`.
  std::vector<std::string> variables;  ///< Names or HDF5 paths; none takes the only candidate.
  std::string time_dimension;          ///< The sample axis by name or index, if it is not recognised.
  std::string time_axis;               ///< Dates for samples that have none: "1979-01-01,6h".
  std::string sample_dimension;        ///< Other axes that count as samples: "member" or "member,start".
  std::string time;                    ///< "1979:2020-06".
  std::string latitude;                ///< "20N:80N".
  std::string longitude;               ///< "90W:40E", eastward.
  std::string level;                   ///< "0:700", in metres or hPa.
  std::vector<std::string> slices;     ///< "depth=0:10", by index.
  std::string mask;                    ///< "FILE:VAR": keeps the points where it is present and not zero.
  std::vector<std::string> grids;      ///< Files with coordinates and cell measures.
  std::string row_coordinates;         ///< For a bare matrix, a text table of each row's place.
  std::vector<double> missing;         ///< More missing markers, as stored.
  Overlap overlap = Overlap::error;
  Io io = Io::independent;
  std::vector<std::string> io_hints;  ///< "KEY=VALUE", for MPI-IO.
  ValidRange valid_range = ValidRange::automatic;
  TimeStamp time_stamp = TimeStamp::automatic;
  bool trusts_values = false;  ///< Values that look like an undeclared marker, or like lost data, are data.
  std::vector<std::string> grib_keys;  ///< "KEY=VALUE": keeps the GRIB messages with that ecCodes key.
  std::string point_dimension;         ///< The columns that tell a table's points apart: "state,division".
  std::string calendar;                ///< Of a table's dates.
  Accumulations accumulations = Accumulations::error;
};

}  // namespace eofkit
