// The options that a modes file records as attributes, so that `project` can repeat them.
#pragma once

#include "dataset/catalog/field.hpp"
#include "eofkit/eof.hpp"
#include "spec/preparation.hpp"

namespace eofkit::analysis {

/// Each is named after its option, with underscores. Only slices along the grids of `fields` are saved.
void save_options(EofRequest request, const spec::Input& input, std::span<const dataset::Field* const> fields,
                  Attributes& attributes);

struct SavedOptions {
  spec::Input input;  ///< The selection in space.
  spec::Preparation preparation;
};

/// Throws an input error for a value that is not valid.
[[nodiscard]] SavedOptions saved_options(const Attributes& attributes);

}  // namespace eofkit::analysis
