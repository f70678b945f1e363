// Sizes and positions. They are 64-bit and signed everywhere, and narrowed only at a library's door.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "core/error.hpp"

namespace eofkit {

using Index = std::int64_t;

inline constexpr Index kibibyte = 1024;
inline constexpr Index mebibyte = 1024 * kibibyte;

template <class Value>
inline constexpr Index bytes_of = sizeof(Value);

/// Converts between integer types, and throws if the value does not fit.
template <class To, class From>
[[nodiscard]] To narrow(From value) {
  if (!std::in_range<To>(value)) throw failure("the size {} is too large for a library call", value);
  return static_cast<To>(value);
}

[[nodiscard]] constexpr double real(Index value) { return static_cast<double>(value); }
[[nodiscard]] constexpr Index ceil_div(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
[[nodiscard]] constexpr Index round_up(Index value, Index unit) { return ceil_div(value, unit) * unit; }

/// The half-open interval [begin, end).
struct Range {
  Index begin = 0;
  Index end = 0;

  [[nodiscard]] constexpr Index size() const { return end - begin; }
  [[nodiscard]] constexpr bool empty() const { return end <= begin; }
  [[nodiscard]] constexpr bool contains(Index value) const { return begin <= value && value < end; }
  friend constexpr bool operator==(Range, Range) = default;
};

[[nodiscard]] constexpr Range intersect(Range a, Range b) {
  const Index begin = std::max(a.begin, b.begin);
  return {begin, std::max(begin, std::min(a.end, b.end))};
}

/// One of `parts` consecutive ranges that cover [0, total) and differ in size by at most one.
[[nodiscard]] constexpr Range even_share(Index total, Index parts, Index part) {
  const Index size = total / parts;
  const Index larger = total % parts;
  return {part * size + std::min(part, larger), (part + 1) * size + std::min(part + 1, larger)};
}

}  // namespace eofkit
