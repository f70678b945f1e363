// A matrix whose rows many tasks wrote at once, each to a file of its own, as `eofkit.spark` has them do.
#pragma once

#include "io/file.hpp"

namespace eofkit::io {

/// Whether this is the list of such blocks, in the order of their rows:
///
///     {"eofkit_row_blocks": 1, "name": "features", "type": "float64", "columns": 1477,
///      "blocks": [{"file": "0-7", "rows": 5000}, {"file": null, "rows": 2}]}
///
/// A file lies beside the list, and holds just its numbers, row-major and little-endian. Rows without a file
/// are missing.
[[nodiscard]] bool lists_row_blocks(const ByteSource& bytes);

/// Its one variable is a bare matrix. A block is opened only while it is read, and must have the listed size.
[[nodiscard]] std::shared_ptr<const File> open_row_blocks(const ByteSource& list);

}  // namespace eofkit::io
