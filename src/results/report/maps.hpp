// The stacks of maps on one grid, reduced to fit a page.
#pragma once

#include "results/report/contents.hpp"

namespace eofkit::html {

struct MapAllowance {
  std::vector<Index> modes;  ///< Those that are drawn.
  Index bytes = 0;           ///< For the values and the positions of the cells, before base 64.
  Index maps = 0;            ///< The most to show, counting each layer. A pattern always gets one.
};

/// The most cells in all the layers of one pattern.
inline constexpr Index most_pattern_cells = 1'200'000;

/// Reads each pattern once, a block at a time. A cell takes one byte, as its stack's `Coding` says. A stack's
/// patterns are modes × the frames shown. Adds a sentence to `reductions` for each loss of detail.
[[nodiscard]] Json describe_maps(const dataset::View& view, const MappedField& mapped, const Frames& frames,
                                 const MapAllowance& allowance, std::vector<std::string>& reductions,
                                 const Journal& journal);

}  // namespace eofkit::html
