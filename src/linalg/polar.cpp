#include "linalg/polar.hpp"

#include <cmath>
#include <numbers>

#include "core/vectorised.hpp"

namespace eofkit::linalg {
namespace {

/// For a power of two. A loop would keep the caller's from being vectorised.
template <int exponent>
[[gnu::always_inline]] inline double raised(double x) {
  if constexpr (exponent == 1) {
    return x;
  } else {
    return raised<exponent / 2>(x * x);
  }
}

/// Σ (−square)^(i − first) / (2 i + 1), for `count` terms from i = `first`. Halving keeps the chain short.
template <int first, int count>
[[gnu::always_inline]] inline double arctangent_terms(double square) {
  if constexpr (count == 1) {
    return 1.0 / (2 * first + 1);
  } else {
    return arctangent_terms<first, count / 2>(square) +
           raised<count / 2>(-square) * arctangent_terms<first + count / 2, count / 2>(square);
  }
}

}  // namespace

EOFKIT_VECTORISED void to_polar(std::span<const double> real_parts, std::span<const double> imaginary_parts,
                                std::span<double> amplitudes, std::span<double> phases) {
  using std::numbers::pi;
#pragma omp simd
  for (std::size_t i = 0; i < real_parts.size(); ++i) {
    const double x = std::abs(real_parts[i]);
    const double y = std::abs(imaginary_parts[i]);
    const double larger = y > x ? y : x;
    const double ratio = (y > x ? x : y) / (larger == 0 ? 1 : larger);
    // The angle is measured from the nearest of 0, π/8 and π/4, so that its tangent is below 0.2.
    const double base = ratio > 0.668 ? pi / 4 : ratio > 0.199 ? pi / 8 : 0;
    const double slope = ratio > 0.668 ? 1 : ratio > 0.199 ? std::numbers::sqrt2 - 1 : 0;
    const double tangent = (ratio - slope) / (1 + ratio * slope);
    const double square = tangent * tangent;
    const double fourth = square * square;
    const double eighth = fourth * fourth;
    double angle =
        base + tangent * (arctangent_terms<0, 8>(square) + eighth * eighth * arctangent_terms<8, 4>(square));
    angle = y > x ? pi / 2 - angle : angle;
    angle = real_parts[i] < 0 ? pi - angle : angle;
    phases[i] = imaginary_parts[i] < 0 ? -angle : angle;
    amplitudes[i] = larger * std::sqrt(1 + ratio * ratio);
  }
}

}  // namespace eofkit::linalg
