// Variables from other files (--grid, --mask, --weights), presented on the dimensions of a field.
//
// A dimension matches one of the field's by its name, by the role of its coordinate, or failing both by its
// length. Where both have a coordinate in space, entries match by value, so either may run the other way,
// start at another meridian or cover more. Variables that vary in time are averaged.
#pragma once

#include "dataset/views/field_view.hpp"

namespace eofkit::dataset {

/// Brings in the coordinates and cell measures of a file. The field keeps its own axes.
void borrow_grid(FieldView& file, const std::string& path);

/// Brings in one variable under the name `alias`.
void borrow_variable(FieldView& file, const spec::Given<cf::VariableInFile>& named, const std::string& alias);

}  // namespace eofkit::dataset
