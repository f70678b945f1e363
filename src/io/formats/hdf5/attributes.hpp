#pragma once

#include "io/formats/hdf5/calls.hpp"
#include "io/limits.hpp"

namespace eofkit::io::hdf5 {

/// The numbers and text attached to a group or dataset.
[[nodiscard]] Attributes read_attributes(hid_t object, MetadataBudget& budget);

}  // namespace eofkit::io::hdf5
