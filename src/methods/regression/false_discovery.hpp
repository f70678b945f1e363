// The rule of Benjamini and Hochberg (1995), for p-values that are spread over ranks.
#pragma once

#include "methods/regression/link_maps.hpp"
#include "parallel/communicator.hpp"

namespace eofkit::methods {

/// Of one map. Missing p-values are no tests.
struct Discoveries {
  Index tests = 0;
  Index count = 0;
  double threshold = 0;  ///< The p-values up to this one are the discoveries.

  [[nodiscard]] double fraction() const { return tests > 0 ? real(count) / real(tests) : 0; }
};

/// Collective. For each map, the largest k such that k of its m p-values are at most α k / m.
[[nodiscard]] std::vector<Discoveries> find_discoveries(const parallel::Communicator& comm,
                                                        const LinkMaps& links, double alpha);

/// What that holds, for maps of so many points.
[[nodiscard]] double discovery_bytes(Index maps, Index points);

}  // namespace eofkit::methods
