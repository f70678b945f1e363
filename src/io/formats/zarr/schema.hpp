// Zarr's metadata in netCDF's terms, by the conventions of xarray.
#pragma once

#include "io/formats/zarr/type.hpp"

namespace eofkit::io::zarr {

/// The name of the variable in a store that is just one array.
inline constexpr const char* root_array_name = "array";

[[nodiscard]] Attributes attributes_of(const Node& node);

/// Its dimensions are still without their groups, and its strings have the type `other`. A data type that is
/// not known passes for float64, so that the array is refused when it is opened and is not passed over.
[[nodiscard]] Variable describe(const Node& array);

/// Gives each dimension the group that owns it: the nearest above with a coordinate for it, or else the
/// outermost that uses it. Throws if an array and a coordinate beside it disagree about a length.
void qualify_dimensions(std::vector<Variable>& variables);

}  // namespace eofkit::io::zarr
