// HDF5 over a ByteSource. Call with the library lock held.
#pragma once

#include "io/formats/hdf5/calls.hpp"

namespace eofkit::io::hdf5 {

/// For reading. The files that it links to are opened by their names, with `open_bytes`.
[[nodiscard]] Handle open_over(const std::shared_ptr<const ByteSource>& bytes);

/// Runs `read`, a call of the library. If that would fill `buffer` straight from a ByteSource, it does not,
/// and the offset is returned. This finds a chunk by one look-up, where H5Dget_chunk_info walks the whole
/// index.
[[nodiscard]] std::optional<Index> put_off(const void* buffer, const std::function<herr_t()>& read);

}  // namespace eofkit::io::hdf5
