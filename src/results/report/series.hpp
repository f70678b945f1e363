// The principal components, reduced to fit a page.
#pragma once

#include "dataset/catalog/field.hpp"
#include "results/report/json.hpp"

namespace eofkit::html {

/// `series` is a variable such as `pc`, and one of `sets` that share the page's room. Each point of a curve
/// is the mean over the members, and over a run of times if there are too many; their least and greatest
/// values then come too. Adds a sentence to `reductions` if times are merged.
[[nodiscard]] Json describe_series(const dataset::Field& series, Index modes, Index sets,
                                   std::vector<std::string>& reductions);

}  // namespace eofkit::html
