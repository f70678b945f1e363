#include "methods/coupled/pairs.hpp"

#include "core/text.hpp"

namespace eofkit::methods {

SamplePairs lagged_pairs(std::span<const Range> pieces, Index lag) {
  SamplePairs pairs;
  Index longest = 0;
  for (const Range piece : pieces) {
    longest = std::max(longest, piece.size());
    if (lag >= piece.size() || lag <= -piece.size()) continue;
    const Range starts = intersect(piece, {piece.begin - lag, piece.end - lag});
    pairs.pieces.push_back({pairs.size(), pairs.size() + starts.size()});
    for (Index t = starts.begin; t < starts.end; ++t) {
      pairs.left.push_back(t);
      pairs.right.push_back(t + lag);
    }
  }
  if (pairs.size() >= 3) return pairs;
  if (lag == 0)
    throw input_error("the fields have only {} in common, and need 3.", counted(pairs.size(), "sample"));
  throw input_error(
      "<lag {}> leaves an overlap of {}, and 3 are needed. The longest run of evenly spaced samples has {}.",
      lag, counted(pairs.size(), "sample"), longest);
}

}  // namespace eofkit::methods
