// A catalog where one file is expected, as for a mask or a grid.
#pragma once

#include "io/catalog/catalog_text.hpp"

namespace eofkit::io::catalog {

/// Its first file. Throws an input error if the others have other variables. Where there are others, so does
/// opening a variable that they continue in time.
[[nodiscard]] std::shared_ptr<const File> open_first_file(const std::shared_ptr<const ByteSource>& catalog);

}  // namespace eofkit::io::catalog
