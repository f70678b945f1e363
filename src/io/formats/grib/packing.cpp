#include "io/formats/grib/packing.hpp"

#include <cmath>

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
  if (bits == 16) {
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
        const auto has_value = [bits = message + bitmap.begin](Index point) {
          return std::to_integer<Index>(bits[point >> 3] >> (7 - (point & 7))) & 1;
        };
        Index count = bitmap.empty() ? points : 0;
        for (Index point = 0; point < points && !bitmap.empty(); ++point) count += has_value(point);
        (void)bytes_for({0, count});
        unpack(message, 0, 0, own.first(count));
        // From the end, so that the values spread out in place.
        for (Index point = points - 1; point >= count; --point)
          own[point] = has_value(point) != 0 ? own[--count] : std::numeric_limits<Value>::quiet_NaN();
      },
      values);
}

}  // namespace eofkit::io::grib
