// The variables of a modes file that lie on one field's grid.
#pragma once

#include "results/modes/prepared_terms.hpp"

namespace eofkit::results {

/// Collective. Declares the grid of one part of the modes, and what lies on it. Parts come in their order.
void add_mode_maps(const parallel::Communicator& comm, const Analysis& analysis, Index part,
                   ResultFile& result);

}  // namespace eofkit::results
