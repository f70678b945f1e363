#pragma once

#include "io/placement.hpp"

namespace eofkit::io::catalog {

/// Reads an array from its places in a file, and nothing else of that. Null for one that its format reads
/// better: in a store, or in large chunks that can be read in parts.
[[nodiscard]] std::unique_ptr<Array> open_placed(std::shared_ptr<const ByteSource> file, Placement placement);

}  // namespace eofkit::io::catalog
