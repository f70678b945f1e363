#pragma once

#include "storage/hdf5_calls.hpp"
#include "storage/limits.hpp"

namespace eofkit::storage::hdf5 {

/// The numbers and text attached to a group or dataset.
[[nodiscard]] Attributes read_attributes(hid_t object, MetadataBudget& budget);

}  // namespace eofkit::storage::hdf5
