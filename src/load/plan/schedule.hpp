// Which rank reads which tiles, and in what order.
#pragma once

#include <vector>

#include "load/plan/ownership.hpp"

namespace eofkit::plan {

/// Balances any mask without a probe, however few bricks there are. The tiling must have one grid of them.
[[nodiscard]] Ownership dealt_in_slices(const Tiling& tiling, int ranks);

/// Whether ranks read the bricks that they keep, which needs little exchange but has every rank open every
/// file. Otherwise each rank reads a stretch of time over the whole grid and sends most of it on.
[[nodiscard]] bool owners_read(const Tiling& tiling, const Ownership& ownership);

/// Over all ranks, every tile occurs exactly once. A rank meets each file in one stretch.
[[nodiscard]] std::vector<TileId> tiles_read_by(const Tiling& tiling, const Ownership& ownership, int rank);

/// How many layers to read for an estimate of the mask: one step can be empty, and masks can follow the
/// seasons.
[[nodiscard]] Index probe_count(const Tiling& tiling);

/// The column for probe number `probe`. The first is in the middle of the record, where any point is valid
/// that is valid for an unbroken half of it. The others spread out evenly.
[[nodiscard]] Index probed_column(const Tiling& tiling, Index probe);

}  // namespace eofkit::plan
