// The patterns of one variable, reduced to fit a page.
#pragma once

#include "results/modes/saved_modes.hpp"
#include "results/report/json.hpp"

namespace eofkit::html {

struct MapAllowance {
  Index modes = 0;
  Index stacks = 0;  ///< Of maps: one for each mode, or in a projection three.
  Index bytes = 0;   ///< For the values and the positions of the cells, before base 64.
  Index layers = 0;  ///< The most to show.
};

/// The most cells in all the layers of one pattern.
inline constexpr Index most_pattern_cells = 1'200'000;

/// Reads each pattern once, a block at a time. A cell takes one byte: 0 if it is missing, and otherwise q for
/// the value s t |t|, where t = (q − 128) / 127 and s is the largest magnitude in its map. The square keeps
/// weak signals apart beside strong ones. Adds a sentence to `reductions` for each loss of detail.
[[nodiscard]] Json describe_maps(const results::SavedModes& saved, const results::SavedVariable& variable,
                                 const MapAllowance& allowance, std::vector<std::string>& reductions,
                                 const Journal& journal);

}  // namespace eofkit::html
