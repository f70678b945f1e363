#include "linalg/kernels/sliding_sums.hpp"

#include <cmath>

#include <gtest/gtest.h>

#include "linalg/kernels/kernels.hpp"

namespace eofkit::linalg {
namespace {

/// The largest difference from plain loops. Every 37th value is NaN.
double sliding_error(Index window, Index sums) {
  const std::vector<double> weights = row_major(random_matrix(window, 1, 1));
  std::vector<double> series = row_major(random_matrix(window + sums - 1, 1, 2));
  for (std::size_t i = 5; i < series.size(); i += 37) series[i] = NAN;
  const SlidingSums sliding(weights, std::ssize(series));
  SlidingSums::Workspace workspace;
  (void)sliding.of(std::vector(series.size(), 1e30), 0, workspace);  // It must leave no trace.
  const std::span<const double> found = sliding.of(series, 0.5, workspace);
  EXPECT_EQ(std::ssize(found), sums);
  double error = 0;
  for (Index i = 0; i < sums; ++i) {
    double sum = 0;
    for (Index j = 0; j < window; ++j)
      sum += std::isnan(series[i + j]) ? 0 : weights[j] * (series[i + j] - 0.5);
    error = std::isnan(found[i]) ? HUGE_VAL : std::max(error, std::abs(found[i] - sum));
  }
  return error;
}

TEST(SlidingSums, EveryInstructionSetMatchesPlainLoops) {
  for_each_instruction_set([] {
    for (const Index window : {1, 2, 5, 8, 9, 10, 57, 201, 2049}) {
      for (const Index sums : {1, 7, 8, 17, 100, 1001, 5000})
        EXPECT_LT(sliding_error(window, sums), 1e-14 * real(window))
            << instruction_set() << ": " << sums << " sums of " << window;
    }
  });
}

}  // namespace
}  // namespace eofkit::linalg
