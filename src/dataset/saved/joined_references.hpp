// A catalog's joined variables, as references that xarray opens.
#pragma once

#include "dataset/saved/joining.hpp"
#include "io/catalog/catalog_writer.hpp"

namespace eofkit::dataset {

/// Writes the joints with their times, and the first file's variables without time. A joint whose times or
/// coordinates are not those of an earlier one is left out. Returns the names of the joined variables.
[[nodiscard]] std::vector<std::string> write_references(Joining& joining, io::catalog::CatalogWriter& writer);

}  // namespace eofkit::dataset
