#include "io/stored_type.hpp"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/vectorised.hpp"

namespace eofkit::io {
namespace {

bool needs_swap(StoredType stored) { return stored.big_endian != (std::endian::native == std::endian::big); }

template <class Number>
Number byte_swapped(Number number) {
  if constexpr (sizeof(Number) == 2) {
    return std::bit_cast<Number>(__builtin_bswap16(std::bit_cast<std::uint16_t>(number)));
  } else if constexpr (sizeof(Number) == 4) {
    return std::bit_cast<Number>(__builtin_bswap32(std::bit_cast<std::uint32_t>(number)));
  } else if constexpr (sizeof(Number) == 8) {
    return std::bit_cast<Number>(__builtin_bswap64(std::bit_cast<std::uint64_t>(number)));
  } else {
    return number;
  }
}

template <class Number>
Number converted(double value) {
  if constexpr (std::is_integral_v<Number>) {
    using Limits = std::numeric_limits<Number>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<double>(Limits::min())) return Limits::min();
    if (value >= static_cast<double>(Limits::max())) return Limits::max();
  }
  return static_cast<Number>(value);
}

template <class Number, bool swap, class Value>
EOFKIT_VECTORISED void load_as(const std::byte* __restrict bytes, Value* __restrict values,
                               std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    Number number;
    std::memcpy(&number, bytes + i * sizeof number, sizeof number);
    values[i] = static_cast<Value>(swap ? byte_swapped(number) : number);
  }
}

template <class Value>
void load_values(StoredType stored, const std::byte* bytes, std::span<Value> values) {
  visit_type(stored.type, [&]<class Number>(Number) {
    if (needs_swap(stored)) {
      load_as<Number, true>(bytes, values.data(), values.size());
    } else {
      load_as<Number, false>(bytes, values.data(), values.size());
    }
  });
}

template <class Value>
void store_values(StoredType stored, std::span<const Value> values, std::byte* bytes) {
  visit_type(stored.type, [&]<class Number>(Number) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      auto number = converted<Number>(values[i]);
      if (needs_swap(stored)) number = byte_swapped(number);
      std::memcpy(bytes + i * sizeof number, &number, sizeof number);
    }
  });
}

}  // namespace

void load(StoredType stored, const std::byte* bytes, std::span<float> values) {
  load_values(stored, bytes, values);
}

void load(StoredType stored, const std::byte* bytes, std::span<double> values) {
  load_values(stored, bytes, values);
}

bool can_hold(ValueType type, double number) {
  if (std::isnan(number)) return !is_integer(type);
  return visit_type(
      type, [&]<class Number>(Number) { return static_cast<double>(converted<Number>(number)) == number; });
}

void store(StoredType stored, std::span<const double> values, std::byte* bytes) {
  store_values(stored, values, bytes);
}

void store(StoredType stored, std::span<const float> values, std::byte* bytes) {
  store_values(stored, values, bytes);
}

}  // namespace eofkit::io
