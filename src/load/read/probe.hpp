// Looking at a little of the source before reading all of it.
#pragma once

#include "load/plan/ownership.hpp"
#include "load/read/tile_reader.hpp"

namespace eofkit::load {

/// The grid is cut into this many bins, whose valid points are counted in up to four layers.
[[nodiscard]] constexpr Index bin_count(Index ranks) { return std::max(16 * kibibyte, 32 * ranks); }

/// Collective. Deals bricks out, or balances ranks by the selected points, or by the valid ones in a few
/// layers. The result only has to be about right: points that the probe missed are still found and kept when
/// they appear.
template <class Value>
[[nodiscard]] plan::Ownership choose_owners(const parallel::Communicator& comm, const plan::Tiling& tiling,
                                            TileSource<Value>& reader);

/// Collective. A fraction of the selected points that is very likely valid at least, from a few tiles taken
/// at random.
template <class Value>
[[nodiscard]] double least_valid_fraction(const parallel::Communicator& comm, const plan::Tiling& tiling,
                                          TileSource<Value>& reader);

}  // namespace eofkit::load
