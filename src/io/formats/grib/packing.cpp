#include "io/formats/grib/packing.hpp"

#include <bit>
#include <cmath>
#include <cstring>

#include "core/vectorised.hpp"

namespace eofkit::io::grib {
namespace {

/// An integer then lies within four bytes, wherever in the first it starts. The message's last four bytes
/// follow any data, so those can always be loaded.
constexpr int most_bits = 25;
constexpr Index overrun = 3;

template <class Value>
EOFKIT_VECTORISED void unpack_integers(const std::uint8_t* bytes, Index first_bit, int bits, double offset,
                                       double quantum, std::span<Value> values) {
  const Index count = std::ssize(values);
  const auto value_of = [=](int integer) { return static_cast<Value>(offset + quantum * integer); };
  if (bits == 16) {  // NOLINT(bugprone-branch-clone): it does not look into the loops.
#pragma omp simd
    for (Index i = 0; i < count; ++i) values[i] = value_of(bytes[2 * i] << 8 | bytes[2 * i + 1]);
  } else if (bits == 24) {
#pragma omp simd
    for (Index i = 0; i < count; ++i)
      values[i] = value_of(bytes[3 * i] << 16 | bytes[3 * i + 1] << 8 | bytes[3 * i + 2]);
  } else {
    for (Index i = 0, bit = first_bit; i < count; ++i, bit += bits) {
      const std::uint8_t* at = bytes + (bit >> 3);
      const std::uint32_t word = std::uint32_t{at[0]} << 24 | std::uint32_t{at[1]} << 16 |
                                 std::uint32_t{at[2]} << 8 | std::uint32_t{at[3]};
      values[i] = value_of(static_cast<int>(word << (bit & 7) >> (32 - bits)));
    }
  }
}

bool is_set(std::span<const std::uint8_t> bitmap, Index point) {
  return (bitmap[point >> 3] << (point & 7) & 0x80) != 0;
}

EOFKIT_VECTORISED Index count_set(std::span<const std::uint8_t> bitmap, Index points) {
  Index count = 0;
  for (const std::uint8_t eight : bitmap.first(points / 8)) count += std::popcount(eight);
  for (Index point = points / 8 * 8; point < points; ++point) count += is_set(bitmap, point) ? 1 : 0;
  return count;
}

/// Moves the first `count` values to their points, in place and so from the end. Land and sea come in long
/// runs.
template <class Value>
void spread(std::span<const std::uint8_t> bitmap, Index count, std::span<Value> values) {
  constexpr Value gap = std::numeric_limits<Value>::quiet_NaN();
  for (Index end = std::ssize(values); end > count;) {
    const int eight = end % 8 == 0 ? bitmap[end / 8 - 1] : -1;
    if (eight == 0xff) {
      std::memmove(&values[end -= 8], &values[count -= 8], 8 * sizeof(Value));
    } else if (eight == 0) {
      std::fill_n(&values[end -= 8], 8, gap);
    } else {
      --end;
      values[end] = is_set(bitmap, end) ? values[--count] : gap;
    }
  }
}

Error too_few(std::string_view part) {
  return input_error("it is damaged: its {} is too short for its grid. {}", part, replace_the_file);
}

}  // namespace

bool Packing::is_within_limits() const {
  return bits >= 0 && bits <= most_bits && std::abs(binary_scale) < 256 && std::abs(decimal_scale) < 64;
}

double Packing::quantum() const { return std::ldexp(std::pow(10.0, -decimal_scale), binary_scale); }

Range Packing::bytes_for(Range points) const {
  const Index end = data.begin + ceil_div(points.end * bits, 8);
  if (end > data.end) throw too_few("data section");
  return {data.begin + points.begin * bits / 8, end + overrun};
}

void Packing::unpack(const std::byte* bytes, Index offset, Index first, Destination values) const {
  std::visit(
      [&]<class Value>(std::span<Value> own) {
        // Encoders leave a constant unscaled.
        if (bits == 0) return (void)std::ranges::fill(own, static_cast<Value>(reference));
        unpack_integers(
            reinterpret_cast<const std::uint8_t*>(bytes + (data.begin + first * bits / 8 - offset)),
            first * bits % 8, bits, reference * std::pow(10.0, -decimal_scale), quantum(), own);
      },
      values);
}

void Packing::unpack_all(const std::byte* message, Destination values) const {
  std::visit(
      [&]<class Value>(std::span<Value> own) {
        const Index points = std::ssize(own);
        if (!bitmap.empty() && bitmap.size() < ceil_div(points, 8)) throw too_few("bitmap");
        const std::span flags(reinterpret_cast<const std::uint8_t*>(message + bitmap.begin), bitmap.size());
        const Index count = bitmap.empty() ? points : count_set(flags, points);
        (void)bytes_for({0, count});
        unpack(message, 0, 0, own.first(count));
        spread(flags, count, own);
      },
      values);
}

}  // namespace eofkit::io::grib
