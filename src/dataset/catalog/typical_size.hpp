// A glance at a field's values, which tells temperatures on a scale from their anomalies.
#pragma once

#include "dataset/catalog/field.hpp"

namespace eofkit::dataset {

/// The median magnitude of the selected values, other than 0, in the first block of a map that has any. It
/// tries a few steps, spread over the record, and gives 0 if none has. Not collective.
[[nodiscard]] double typical_size(const Field& field);

}  // namespace eofkit::dataset
