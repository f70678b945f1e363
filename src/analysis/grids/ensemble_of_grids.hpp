// Joining files that are on different grids, once each has been taken to the same one.
#pragma once

#include "runtime/run_context.hpp"
#include "transform/transformed_field.hpp"

namespace eofkit::analysis {

/// Collective. Gives each of the field's `grids` the conversion to the units of the first. Throws an input
/// error if there is none.
void convert_to_first_units(const parallel::Communicator& comm, transform::TransformedField& joined,
                            Journal& journal);

}  // namespace eofkit::analysis
