#pragma once

#include "core/schema.hpp"
#include "io/formats/hdf5/calls.hpp"

namespace eofkit::io::hdf5 {

/// Describes every dataset in every group. Dimension scales become named dimensions, so a NetCDF-4 file looks
/// as it does through the netCDF library, and plain HDF5 needs no second reader.
[[nodiscard]] Schema read_schema(hid_t file);

}  // namespace eofkit::io::hdf5
