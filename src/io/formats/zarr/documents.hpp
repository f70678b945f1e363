// Attributes as xarray expects them in Zarr's JSON.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "core/schema.hpp"

namespace eofkit::io::zarr {

using Document = nlohmann::ordered_json;

/// JSON has no numbers that are not finite, so Zarr spells them.
[[nodiscard]] Document number_of(ValueType type, double value);
/// Without `_FillValue`.
[[nodiscard]] Document attributes_document(const Attributes& attributes);
/// That attribute, or null if the variable has none.
[[nodiscard]] Document missing_marker(const Variable& variable);

}  // namespace eofkit::io::zarr
