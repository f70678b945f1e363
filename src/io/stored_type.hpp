// Between a file's bytes and numbers.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <span>
#include <vector>

#include "core/schema.hpp"

namespace eofkit::io {

struct StoredType {
  ValueType type = ValueType::float64;
  bool big_endian = false;

  [[nodiscard]] Index size() const { return size_of(type); }
};

/// Converts as many numbers as `values` holds. `bytes` need not be aligned.
void load(StoredType stored, const std::byte* bytes, std::span<float> values);
void load(StoredType stored, const std::byte* bytes, std::span<double> values);

/// The reverse. An integer type gets the nearest value that it can hold, and 0 for NaN.
void store(StoredType stored, std::span<const double> values, std::byte* bytes);
void store(StoredType stored, std::span<const float> values, std::byte* bytes);

/// Whether a numeric type holds `number` exactly.
[[nodiscard]] bool can_hold(ValueType type, double number);

/// An unsigned integer at `bytes`, which need not be aligned.
template <class Unsigned>
[[nodiscard]] Unsigned read_integer(const std::byte* bytes, bool big_endian = false) {
  std::array<std::byte, sizeof(Unsigned)> ordered{};
  std::copy_n(bytes, ordered.size(), ordered.begin());
  if (big_endian != (std::endian::native == std::endian::big)) std::ranges::reverse(ordered);
  return std::bit_cast<Unsigned>(ordered);
}

/// The first `size` bytes of a scratch buffer, which grows if it must and then loses its contents.
[[nodiscard]] inline std::span<std::byte> room_for(Index size, std::vector<std::byte>& buffer) {
  if (std::ssize(buffer) < size) {
    buffer.clear();
    buffer.resize(size);
  }
  return std::span(buffer).first(size);
}

/// Whether the bytes already are a `Value`, so that they can be read straight into place.
template <class Value>
[[nodiscard]] bool is_native(StoredType stored) {
  return stored.type == (sizeof(Value) == 4 ? ValueType::float32 : ValueType::float64) &&
         stored.big_endian == (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
}

}  // namespace eofkit::io
