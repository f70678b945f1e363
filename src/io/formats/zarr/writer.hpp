#pragma once

#include "io/chunk_writer.hpp"

namespace eofkit::io {

/// Version 2 or 3, consolidated, and as xarray lays it out. It is no store until the first writer is closed.
CreateChunks create_zarr_chunks;

}  // namespace eofkit::io
