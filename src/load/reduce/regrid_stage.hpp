#pragma once

#include "load/reduce/map_stages.hpp"

namespace eofkit::load {

/// The stage that takes maps to another grid. A point is missing if any that it is interpolated from is.
[[nodiscard]] std::unique_ptr<MapStage> regridded(std::unique_ptr<MapStage> base,
                                                  const dataset::Regridding& regridding);

/// The ranges of a source axis that some entries of a target axis need: two across a seam, and none if all
/// are nowhere.
[[nodiscard]] std::vector<Range> source_ranges(const dataset::Regridding::TargetAxis& axis, Range entries);

}  // namespace eofkit::load
