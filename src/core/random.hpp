// Counter-based random numbers. A value depends only on the seed and its index, so any rank can make any
// part of a sequence, and results do not depend on how work is divided.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

namespace eofkit {

class RandomSequence {
 public:
  explicit constexpr RandomSequence(std::uint64_t seed) : key_(mix(seed + golden_step)) {}

  /// SplitMix64's output at any position.
  [[nodiscard]] constexpr std::uint64_t bits(std::uint64_t index) const {
    return mix(key_ + index * golden_step);
  }

  /// Uniform in (0, 1).
  [[nodiscard]] constexpr double uniform(std::uint64_t index) const {
    return (static_cast<double>(bits(index) >> 12U) + 0.5) * 0x1p-52;
  }

  /// Standard normal, by the Box-Muller transform.
  [[nodiscard]] double normal(std::uint64_t index) const {
    return std::sqrt(-2 * std::log(uniform(2 * index))) *
           std::cos(2 * std::numbers::pi * uniform(2 * index + 1));
  }

 private:
  static constexpr std::uint64_t golden_step = 0x9e3779b97f4a7c15;

  static constexpr std::uint64_t mix(std::uint64_t x) {
    x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27U)) * 0x94d049bb133111eb;
    return x ^ (x >> 31U);
  }

  std::uint64_t key_;
};

}  // namespace eofkit
