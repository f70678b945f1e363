// Between a file's bytes and numbers.
#pragma once

#include <cstddef>
#include <span>

#include "core/schema.hpp"

namespace eofkit::storage {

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

/// Whether the bytes already are a `Value`, so that they can be read straight into place.
template <class Value>
[[nodiscard]] bool is_native(StoredType stored) {
  return stored.type == (sizeof(Value) == 4 ? ValueType::float32 : ValueType::float64) &&
         stored.big_endian == (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
}

}  // namespace eofkit::storage
