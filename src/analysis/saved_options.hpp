// The options that a modes file records as attributes, so that `project` can repeat them.
#pragma once

#include "analysis/prepared_matrix.hpp"
#include "eofkit/eof.hpp"
#include "spec/preparation.hpp"

namespace eofkit::analysis {

/// All that says how a matrix was made: its variables and weights, what came of its gaps, and the options
/// of `request` that choose and prepare. Each of those is named after its option, with underscores.
[[nodiscard]] Attributes record_preparation(EofRequest request, const spec::Input& input,
                                            const OpenMatrix& open, const MatrixReport& report);

struct SavedOptions {
  spec::Input input;  ///< The selection in space.
  spec::Preparation preparation;
};

/// Throws an input error for a value that is not valid.
[[nodiscard]] SavedOptions saved_options(const Attributes& attributes);

}  // namespace eofkit::analysis
