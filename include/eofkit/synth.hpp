// Fields with planted modes: the `synth` command.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <mpi.h>

#include "eofkit/error.hpp"
#include "eofkit/run.hpp"

namespace eofkit {

enum class SynthFormat {
  automatic,  ///< `hdf5` if the output ends in `.h5`, otherwise `netcdf4`.
  netcdf4,    ///< A CF field `field(time, [depth,] lat, lon)`.
  classic,    ///< The same in the NetCDF-3 64-bit offset format.
  hdf5,       ///< A bare matrix `rows`, points × times.
};

enum class SynthType { float32, float64, packed_int16 };

/// A size for each axis of the field.
struct SynthSizes {
  std::int64_t time = 0;
  std::int64_t depth = 0;
  std::int64_t lat = 0;
  std::int64_t lon = 0;

  friend bool operator==(const SynthSizes&, const SynthSizes&) = default;
};

/// Must be the same on every rank.
struct SynthRequest {
  std::string output;
  SynthSizes shape = {120, 1, 90, 180};
  std::int64_t modes = 20;  ///< Reduced to what the shape can hold.
  double decay = 1.2;       ///< Eigenvalue i, from 1, is i to the power of minus this.
  double noise = 0;         ///< The standard deviation of white noise added to every value.
  double land = 0;          ///< Roughly the fraction of points that are always missing.
  std::uint64_t seed = 1;   ///< Of the noise.
  SynthFormat format = SynthFormat::automatic;
  SynthType type = SynthType::float32;
  SynthSizes chunks;  ///< 0 or -1 is the whole axis. All 0 means contiguous, or by step if compressed.
  int deflate = 0;    ///< 1 to 9 compresses with shuffle and deflate.
  Budget budget;
};

struct SynthResult {
  std::int64_t points = 0;          ///< Those that are not land.
  std::vector<double> eigenvalues;  ///< What `eof` finds with default options, but for noise and rounding.
};

/// Collective. The values do not depend on the number of ranks.
SynthResult synth(MPI_Comm comm, const SynthRequest& request, const Observer& observer = {});

}  // namespace eofkit
