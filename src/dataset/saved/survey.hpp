// Finding what a catalog keeps of one file, by opening its fields and noting what that reads.
#pragma once

#include "io/catalog/catalog_text.hpp"

namespace eofkit::dataset {

/// Adds the file, whose lasting name and stamp are given. A leading one also keeps its grid.
void survey_file(const std::string& name, const std::string& stamp, bool is_leading,
                 io::catalog::Draft& draft);

}  // namespace eofkit::dataset
