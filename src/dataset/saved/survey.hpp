// Finding what a catalog keeps of one file, by opening its fields and noting what that reads.
#pragma once

#include "io/catalog/catalog_text.hpp"

namespace eofkit::dataset {

/// Adds the file, whose lasting name and stamp are given. A leading one also keeps its grid. Returns the
/// `times_in` its entry.
Index survey_file(const std::string& name, const std::string& stamp, bool is_leading,
                  io::catalog::Draft& draft);

/// How many times it holds, counting both of their bounds.
[[nodiscard]] Index times_in(const io::catalog::Entry& entry);

}  // namespace eofkit::dataset
