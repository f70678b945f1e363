#pragma once

#include "read/maps.hpp"

namespace eofkit::read {

/// The stage that takes maps to another grid. A point is missing if any that it is interpolated from is.
[[nodiscard]] std::unique_ptr<Maps> regridded(std::unique_ptr<Maps> base,
                                              const dataset::Regridding& regridding);

/// The ranges of a source axis that some entries of a target axis need: two across a seam, and none if all
/// are nowhere.
[[nodiscard]] std::vector<Range> source_ranges(const dataset::Regridding::TargetAxis& axis, Range entries);

}  // namespace eofkit::read
