#pragma once

#include "load/read/open_variable.hpp"

namespace eofkit::load {

/// Tells those of a tile's files that are on servers which of their values it needs. Saying so twice costs
/// nothing. If it is `early`, it stops at a file that is too far ahead to be opened, and returns false.
/// Faults are left for the read to find.
bool announce(OpenVariable& open, const plan::Tile& tile, bool is_early);

}  // namespace eofkit::load
