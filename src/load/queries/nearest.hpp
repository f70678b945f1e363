#pragma once

#include "dataset/grid/horizontal_cells.hpp"
#include "load/queries/survey.hpp"

namespace eofkit::load {

/// The most places that a search looks at in one go, and what it then holds.
inline constexpr Index most_candidates = 64 * kibibyte;
inline constexpr double search_bytes = 100.0 * most_candidates;

/// Collective. For each site, the nearest cell that has a value at any time and layer.
///
/// One step shows most cells to be valid. Those that are nearer than the nearest of them may still have
/// values at other times, as under sea ice, so only sites on land cost a pass over time, which they share.
/// Throws an input error for a site outside the grid.
[[nodiscard]] std::vector<dataset::HorizontalCells::Cell> nearest_valid_cells(
    Survey& survey, std::span<const dataset::Site> sites);

}  // namespace eofkit::load
