#include "linalg/fourier.hpp"

#include <numbers>

#include <gtest/gtest.h>

#include "core/random.hpp"

namespace eofkit::linalg {
namespace {

TEST(Fourier, MatchesTheSumAtSmoothAndPrimeLengths) {
  for (const Index n : {1, 2, 3, 16, 17, 91, 240, 365, 1009, 100'003}) {
    SCOPED_TRACE(n);
    const RandomSequence random(n);
    std::vector<Fourier::Complex> series;
    for (Index t = 0; t < n; ++t) series.emplace_back(random.normal(2 * t), random.normal(2 * t + 1));
    std::vector<Fourier::Complex> values = series;
    Fourier fourier(n);
    fourier.forward(values);
    for (Index f = n - 1; f >= 0; f -= 1 + n / 9) {
      Fourier::Complex sum;
      for (Index t = 0; t < n; ++t)
        sum += series[t] * std::polar(1.0, -2 * std::numbers::pi * real(f * t % n) / real(n));
      EXPECT_LT(std::abs(values[f] - sum), 1e-12 * std::sqrt(real(n)));
    }
    fourier.inverse(values);
    for (Index t = 0; t < n; ++t) ASSERT_LT(std::abs(values[t] - series[t]), 1e-12);
  }
}

}  // namespace
}  // namespace eofkit::linalg
