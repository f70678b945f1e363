// The principal components, reduced to fit a page.
#pragma once

#include "results/report/contents.hpp"

namespace eofkit::html {

/// A curve for each of the `modes`, which ascend. The page's room is shared by so many `sets` of curves.
/// Each point is the mean over the members, and over a run of times if there are too many; their least and
/// greatest values then come too. Adds a sentence to `reductions` if times are merged. Where steps are even,
/// a curve has the power spectrum of all its samples, and a complex one its mean turn in a step.
[[nodiscard]] Json describe_series(const Series& series, std::span<const Index> modes, Index sets,
                                   std::vector<std::string>& reductions);

}  // namespace eofkit::html
