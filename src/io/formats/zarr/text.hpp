// Zarr's strings, of fixed or variable length.
#pragma once

#include "io/formats/zarr/chunks.hpp"

namespace eofkit::io::zarr {

/// Whether strings in this shape, and their chunks, are few enough to be read with the metadata.
[[nodiscard]] bool has_few_strings(const Shape& shape, const Shape& chunk);

/// All of them, row-major, in UTF-8 and without padding.
[[nodiscard]] std::vector<std::string> read_strings(std::shared_ptr<const ByteSource> store,
                                                    const Node& array);

}  // namespace eofkit::io::zarr
