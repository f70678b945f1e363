// The options that a modes file records as attributes, so that `project` can repeat them.
#pragma once

#include "dataset/catalog/field.hpp"
#include "eofkit/eof.hpp"

namespace eofkit::analysis {

/// Each is named after its option, with underscores. Only slices along the grids of `fields` are saved.
void save_options(EofRequest request, std::span<const dataset::Field* const> fields, Attributes& attributes);

/// A request with the preparation and the selection in space. Throws an input error for a value that is not
/// valid.
[[nodiscard]] EofRequest saved_options(const Attributes& attributes);

}  // namespace eofkit::analysis
