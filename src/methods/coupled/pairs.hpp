#pragma once

#include <span>
#include <vector>

#include "core/index.hpp"

namespace eofkit::methods {

/// Which sample of the left field goes with which of the right. Both lists ascend.
struct SamplePairs {
  std::vector<Index> left;
  std::vector<Index> right;
  std::vector<Range> pieces;  ///< The runs of evenly spaced pairs.

  [[nodiscard]] Index size() const { return std::ssize(left); }
};

/// Each sample t with t + lag, where both are in one of the `pieces`: the runs of evenly spaced samples,
/// which cover all samples in order. The lag may be 0 or negative. Throws an input error if under 3 pairs are
/// left.
[[nodiscard]] SamplePairs lagged_pairs(std::span<const Range> pieces, Index lag);

}  // namespace eofkit::methods
