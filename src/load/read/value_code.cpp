#include "load/read/value_code.hpp"

#include <bit>
#include <cmath>
#include <cstring>

#include "core/vectorised.hpp"

namespace eofkit::load {
namespace {

template <class Code>
using RealOf = std::conditional_t<sizeof(Code) == 4, float, double>;

/// The bits of a real are inverted, which makes zeros a NaN.
template <class Code, class Value>
Code code_of(Value value, std::int32_t missing) {
  if constexpr (sizeof(Code) >= 4) {
    return ~std::bit_cast<Code>(static_cast<RealOf<Code>>(value));
  } else {
    return static_cast<Code>(
        static_cast<std::int32_t>(std::isnan(value) ? static_cast<Value>(missing) : value) - missing);
  }
}

template <class Code, class Value>
EOFKIT_VECTORISED void encode_as(const Value* from, Index stride, Index count, std::int32_t missing,
                                 std::byte* to) {
  const auto put = [=](Index i, Value value) {
    const Code code = code_of<Code>(value, missing);
    std::memcpy(to + i * bytes_of<Code>, &code, sizeof code);
  };
  if (stride == 1) {
#pragma omp simd
    for (Index i = 0; i < count; ++i) put(i, from[i]);
  } else {
#pragma GCC unroll 8
    for (Index i = 0; i < count; ++i) put(i, from[i * stride]);
  }
}

template <class Code, class Value>
EOFKIT_VECTORISED void decode_as(const std::byte* __restrict from, Index count, std::int32_t lowest,
                                 std::int32_t missing, Value* __restrict to) {
  for (Index i = 0; i < count; ++i) {
    Code code = 0;
    std::memcpy(&code, from + i * bytes_of<Code>, sizeof code);
    if constexpr (sizeof(Code) >= 4) {
      to[i] = static_cast<Value>(std::bit_cast<RealOf<Code>>(~code));
    } else {
      const auto number = static_cast<Value>(lowest + static_cast<Code>(code + missing - lowest));
      to[i] = number + (code == 0 ? std::numeric_limits<Value>::quiet_NaN() : 0);
    }
  }
}

/// Calls `visit` with a zero of the unsigned type of this size.
void visit_code(Index size, const auto& visit) {
  switch (size) {
    case 1: return visit(std::uint8_t{});
    case 2: return visit(std::uint16_t{});
    case 4: return visit(std::uint32_t{});
    default: return visit(std::uint64_t{});
  }
}

}  // namespace

ValueCode::ValueCode(const dataset::Field& field, Index value_size) : size_(value_size) {
  const dataset::SourceFile& first = field.files[0];
  const auto all_files = [&](const auto& test) { return std::ranges::all_of(field.files, test); };
  if (!all_files([&](const dataset::SourceFile& file) {
        return file.is_as_stored && file.type == first.type && file.encoding.wrap == first.encoding.wrap;
      }))
    return;
  const Index stored_size = size_of(first.type);
  if (first.type == ValueType::float32 || stored_size <= 2) size_ = bytes_of<float>;
  if (!is_integer(first.type) || stored_size > 2) return;

  const std::int32_t span = 1 << (8 * stored_size);
  const bool is_signed =
      (first.type == ValueType::int8 || first.type == ValueType::int16) == (first.encoding.wrap == 0);
  lowest_ = is_signed ? -span / 2 : 0;
  const auto marker = std::ranges::find_if(first.encoding.markers, [&](double number) {
    return number >= lowest_ && number < lowest_ + span && all_files([&](const dataset::SourceFile& file) {
             return std::ranges::count(file.encoding.markers, number) > 0;
           });
  });
  // Without a marker that all files share, every number can be valid, and a missing one takes a wider code.
  const bool has_marker = marker != first.encoding.markers.end();
  size_ = has_marker ? stored_size : 2 * stored_size;
  missing_ = has_marker ? static_cast<std::int32_t>(*marker) : lowest_ - 1;
}

template <class Value>
void ValueCode::encode(const Value* from, Index stride, Index count, std::byte* to) const {
  visit_code(size_, [&](auto zero) { encode_as<decltype(zero)>(from, stride, count, missing_, to); });
}

template <class Value>
void ValueCode::decode(const std::byte* from, Index count, Value* to) const {
  visit_code(size_, [&](auto zero) { decode_as<decltype(zero)>(from, count, lowest_, missing_, to); });
}

template void ValueCode::encode(const float*, Index, Index, std::byte*) const;
template void ValueCode::encode(const double*, Index, Index, std::byte*) const;
template void ValueCode::decode(const std::byte*, Index, float*) const;
template void ValueCode::decode(const std::byte*, Index, double*) const;

}  // namespace eofkit::load
