// An oscillation shows in extended EOFs as two modes of nearly equal variance, a quarter of a cycle apart
// (Vautard and Ghil 1989).
#pragma once

#include "linalg/complex/hilbert.hpp"
#include "linalg/factorise.hpp"

namespace eofkit::methods {

/// For each mode its partner, counted from 1, or else 0. The `transform` is that of the modes' series. Pairs
/// are neighbours, and are formed from the top, so later modes do not change those of earlier ones.
[[nodiscard]] std::vector<Index> oscillating_pairs(std::span<const double> eigenvalues,
                                                   linalg::ConstView series,
                                                   const linalg::Hilbert& transform);

}  // namespace eofkit::methods
