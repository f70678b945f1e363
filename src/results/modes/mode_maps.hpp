// The variables of a modes file that lie on one field's grid.
#pragma once

#include "results/modes/modes_file.hpp"
#include "results/result_file.hpp"

namespace eofkit::results {

/// Collective. Declares the grid of one part of the modes, and what lies on it. Parts come in their order.
void add_mode_maps(const parallel::Communicator& comm, const Analysis& analysis, Index part,
                   ResultFile& result);

/// What ends the name of each variable that belongs to one part.
[[nodiscard]] std::string suffix_of(const Analysis& analysis, Index part);

/// The dimensions that the coefficients of a cycle run along.
[[nodiscard]] std::vector<Dimension> cycle_dimensions(const cf::AnnualCycle& cycle);

}  // namespace eofkit::results
