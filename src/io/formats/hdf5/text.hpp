// HDF5's strings, of fixed or variable length. Call with the library lock held.
#pragma once

#include "io/formats/hdf5/calls.hpp"

namespace eofkit::io::hdf5 {

/// Whether a type is a string other than netCDF's `char`.
[[nodiscard]] bool is_string(hid_t type);

/// The bytes in a dataset's longest string. Costs one read of 16 bytes for each string of variable length,
/// and leaves alone the global heap that holds their text, where damage can make HDF5 loop for ever. 0 if the
/// read fails, which `open_strings` then reports.
[[nodiscard]] Index longest_string(hid_t dataset);

[[nodiscard]] std::unique_ptr<Array> open_strings(hid_t dataset);

/// A string attribute. Several strings are joined with blanks.
[[nodiscard]] std::string read_text(hid_t attribute);

}  // namespace eofkit::io::hdf5
