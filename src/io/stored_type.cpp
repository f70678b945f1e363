#include "io/stored_type.hpp"

#include <cmath>
#include <cstring>
#include <limits>

#include "core/vectorised.hpp"

namespace eofkit::io {
namespace {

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
Number number_at(const std::byte* bytes, Index position, bool swap) {
  Number number;
  std::memcpy(&number, bytes + position * bytes_of<Number>, sizeof number);
  return swap ? byte_swapped(number) : number;
}

float half_to_float(std::uint16_t bits) {
  // With its fields in a float's places, a finite half is too small by the difference of the biases.
  const std::uint32_t fields = (bits & 0x7fffU) << 13U;
  const bool is_finite = (bits & 0x7c00U) != 0x7c00U;
  const float size =
      is_finite ? std::bit_cast<float>(fields) * 0x1p112F : std::bit_cast<float>(fields | 0x7f800000U);
  return (bits & 0x8000U) != 0 ? -size : size;
}

template <class Number, bool swap, class Value>
EOFKIT_VECTORISED void load_adjacent(const std::byte* __restrict bytes, Value* __restrict values,
                                     Index count) {
  for (Index i = 0; i < count; ++i) values[i] = static_cast<Value>(number_at<Number>(bytes, i, swap));
}

template <class Value>
void load_values(StoredType stored, const std::byte* bytes, std::span<Value> values, Index stride) {
  const bool swap = stored.big_endian != is_big_endian;
  const Index count = std::ssize(values);
  if (stored.is_half) {
    for (Index i = 0; i < count; ++i)
      values[i] = half_to_float(number_at<std::uint16_t>(bytes, i * stride, swap));
    return;
  }
  visit_type(stored.type, [&]<class Number>(Number) {
    if (stride == 1 && swap) return load_adjacent<Number, true>(bytes, values.data(), count);
    if (stride == 1) return load_adjacent<Number, false>(bytes, values.data(), count);
    for (Index i = 0; i < count; ++i)
      values[i] = static_cast<Value>(number_at<Number>(bytes, i * stride, swap));
  });
}

template <class Number>
Number converted(double value) {
  if constexpr (std::is_integral_v<Number>) {
    using Limits = std::numeric_limits<Number>;
    // A double holds these types' ends exactly, and without branches the loop vectorises.
    if constexpr (sizeof(Number) < 8)
      return static_cast<Number>(std::isnan(value) ? 0
                                                   : std::clamp<double>(value, Limits::min(), Limits::max()));
    if (std::isnan(value)) return 0;
    if (value <= static_cast<double>(Limits::min())) return Limits::min();
    if (value >= static_cast<double>(Limits::max())) return Limits::max();
  }
  return static_cast<Number>(value);
}

template <class Number, bool swap, class Value>
void store_adjacent(const Value* __restrict values, std::byte* __restrict bytes, Index count) {
  for (Index i = 0; i < count; ++i) {
    const Number number = swap ? byte_swapped(converted<Number>(values[i])) : converted<Number>(values[i]);
    std::memcpy(bytes + i * bytes_of<Number>, &number, sizeof number);
  }
}

template <class Value>
void store_values(StoredType stored, std::span<const Value> values, std::byte* bytes) {
  visit_type(stored.type, [&]<class Number>(Number) {
    const bool swap = stored.big_endian != is_big_endian;
    (swap ? store_adjacent<Number, true, Value> : store_adjacent<Number, false, Value>)(values.data(), bytes,
                                                                                        std::ssize(values));
  });
}

}  // namespace

void load(StoredType stored, const std::byte* bytes, Destination values, Index stride) {
  std::visit([&](auto typed) { load_values(stored, bytes, typed, stride); }, values);
}

void load_part(StoredType stored, const std::byte* corner, const Shape& strides, const Box& part,
               const Box& box, Destination values) {
  // A run is the last dimensions, as far as they are evenly spaced at the source and adjacent in the box.
  const Index stride = strides.empty() ? 1 : strides.back();
  Index outer = std::ssize(part);
  Index run = 1;
  while (outer > 0 && strides[outer - 1] == run * stride) {
    run *= part[--outer].size();
    if (part[outer] != box[outer]) break;
  }
  const Index size = stored.size();
  for (Index done = 0, count = volume(part); done < count; done += run) {
    Index first = 0;
    for (Index d = outer - 1, rest = done / run; d >= 0; rest /= part[d--].size())
      first += rest % part[d].size() * strides[d];
    load(stored, corner + first * size, subspan(values, position_in(box, part, done), run), stride);
  }
}

void fill_part(double value, const Box& part, const Box& box, Destination values) {
  const Index run = run_length(box, part);
  for (Index done = 0, count = volume(part); done < count; done += run) {
    std::visit([&]<class Value>(std::span<Value> to) { std::ranges::fill(to, static_cast<Value>(value)); },
               subspan(values, position_in(box, part, done), run));
  }
}

std::byte* native_place(StoredType stored, Destination values) {
  const auto place = [&]<class Value>(std::span<Value> typed) {
    return is_native<Value>(stored) ? std::as_writable_bytes(typed).data() : nullptr;
  };
  return std::visit(place, values);
}

void store(StoredType stored, std::variant<std::span<const float>, std::span<const double>> values,
           std::byte* bytes) {
  std::visit([&](auto typed) { store_values(stored, typed, bytes); }, values);
}

std::span<const std::byte> stored_bytes(StoredType stored, std::span<const double> values,
                                        std::vector<std::byte>& buffer) {
  if (is_native<double>(stored)) return std::as_bytes(values);
  const std::span<std::byte> bytes = room_for(std::ssize(values) * stored.size(), buffer);
  store(stored, values, bytes.data());
  return bytes;
}

bool can_hold(ValueType type, double number) {
  if (std::isnan(number)) return !is_integer(type);
  return visit_type(
      type, [&]<class Number>(Number) { return static_cast<double>(converted<Number>(number)) == number; });
}

}  // namespace eofkit::io
