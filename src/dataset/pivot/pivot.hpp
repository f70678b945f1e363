// Parquet and CSV tables as fields. docs/tables.md says what is read.
#pragma once

#include "dataset/catalog/assembly.hpp"

namespace eofkit::dataset {

/// Collective. Reads those of the inputs that are tables as one, and mounts its arrays in their place.
void assemble_table(InputFiles& files, const Assembly& assembly);

}  // namespace eofkit::dataset
