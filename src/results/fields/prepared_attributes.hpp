#pragma once

#include "transform/transformed_field.hpp"

namespace eofkit::results {

/// Those of the variable's attributes that still hold once it is prepared, with its new units and names.
[[nodiscard]] Attributes prepared_attributes(const transform::TransformedField& transformed,
                                             const spec::Preparation& preparation);

}  // namespace eofkit::results
