#include "linalg/complex/hilbert.hpp"

#include <cmath>
#include <numbers>
#include <numeric>

#include <gtest/gtest.h>

#include "core/random.hpp"

namespace eofkit::linalg {
namespace {

/// The sum over the frequencies of a period, or for a period of 0 their integral.
double response(Index lag, Index period) {
  using std::numbers::pi;
  if (period == 0) return lag == 0 ? 0 : (1 - std::cos(pi * real(lag))) / (pi * real(lag));
  double sum = 0;
  for (Index f = 1; 2 * f < period; ++f) sum += 2 * std::sin(2 * pi * real(f * lag) / real(period));
  return sum / real(period);
}

void remove_level(std::span<double> x) {
  const double mean = std::reduce(x.begin(), x.end()) / real(std::ssize(x));
  for (double& value : x) value -= mean;
}

TEST(Hilbert, MatchesItsDefinitionInEachPiece) {
  std::vector<Range> pieces;
  Index length = 0;
  for (const Index size : {1, 2, 3, 4, 17, 64, 17, 146, 101}) pieces.push_back({length, length += size});
  std::vector<double> series;
  for (Index t = 0; t < length; ++t) series.push_back(3 + RandomSequence(1).normal(t));
  for (const bool padded : {false, true}) {
    std::vector<double> centred = series;
    std::vector<double> expected(length);
    for (const Range piece : pieces) {
      remove_level(std::span(centred).subspan(piece.begin, piece.size()));
      for (Index t = piece.begin; t < piece.end; ++t) {
        for (Index s = piece.begin; s < piece.end; ++s)
          expected[t] += response(t - s, padded ? 0 : piece.size()) * centred[s];
      }
      remove_level(std::span(expected).subspan(piece.begin, piece.size()));
    }
    const Hilbert hilbert(pieces, padded);
    Hilbert::Workspace workspace;
    std::vector<double> found = series;
    hilbert.apply(found, found, workspace);
    for (Index t = 0; t < length; ++t) ASSERT_NEAR(found[t], expected[t], 1e-12) << t;
    EXPECT_NEAR(hilbert.squared_norm(series, workspace),
                std::inner_product(expected.begin(), expected.end(), expected.begin(), 0.0), 1e-10);
  }
}

}  // namespace
}  // namespace eofkit::linalg
