// Between a file's bytes and numbers.
#pragma once

#include <array>
#include <bit>

#include "io/file.hpp"

namespace eofkit::io {

inline constexpr bool is_big_endian = std::endian::native == std::endian::big;

struct StoredType {
  ValueType type = ValueType::float64;
  bool big_endian = is_big_endian;
  bool is_half = false;  ///< IEEE binary16, which is only read, and has the type float32.

  [[nodiscard]] Index size() const { return is_half ? 2 : size_of(type); }
};

/// Converts as many numbers as `values` holds, which lie `stride` numbers apart. `bytes` need not be aligned.
void load(StoredType stored, const std::byte* bytes, Destination values, Index stride = 1);

/// Converts the `part` of a `box` whose numbers go to `values`. `corner` is the part's first number, and
/// `strides` count numbers, in either direction.
void load_part(StoredType stored, const std::byte* corner, const Shape& strides, const Box& part,
               const Box& box, Destination values);
void fill_part(double value, const Box& part, const Box& box, Destination values);

/// The reverse of `load`. An integer type gets the nearest value that it can hold, and 0 for NaN.
void store(StoredType stored, std::variant<std::span<const float>, std::span<const double>> values,
           std::byte* bytes);
/// The same in `buffer`, or the values' own bytes if they need no converting.
[[nodiscard]] std::span<const std::byte> stored_bytes(StoredType stored, std::span<const double> values,
                                                      std::vector<std::byte>& buffer);

/// Whether a numeric type holds `number` exactly.
[[nodiscard]] bool can_hold(ValueType type, double number);

/// An unsigned integer at `bytes`, which need not be aligned.
template <class Unsigned>
[[nodiscard]] Unsigned read_integer(const std::byte* bytes, bool big_endian = false) {
  std::array<std::byte, sizeof(Unsigned)> ordered{};
  std::copy_n(bytes, ordered.size(), ordered.begin());
  if (big_endian != is_big_endian) std::ranges::reverse(ordered);
  return std::bit_cast<Unsigned>(ordered);
}

/// Whether the bytes already are a `Value`, so that they can be read straight into place.
template <class Value>
[[nodiscard]] bool is_native(StoredType stored) {
  return !is_integer(stored.type) && stored.size() == bytes_of<Value> && stored.big_endian == is_big_endian;
}

/// The bytes of `values` if they can take `stored` numbers as they are, and otherwise null.
[[nodiscard]] std::byte* native_place(StoredType stored, Destination values);

[[nodiscard]] inline Destination subspan(Destination values, Index first, Index count) {
  return std::visit([&](auto all) { return Destination(all.subspan(first, count)); }, values);
}

}  // namespace eofkit::io
