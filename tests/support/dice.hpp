#pragma once

#include "core/random.hpp"

namespace eofkit {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : sequence_(seed) {}
  /// From 1 to `sides`.
  Index roll(Index sides) { return 1 + static_cast<Index>(sequence_.bits(throws_++) % sides); }

 private:
  RandomSequence sequence_;
  std::uint64_t throws_ = 0;
};

}  // namespace eofkit
