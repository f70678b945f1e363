#include "linalg/kernels.hpp"

#include <cmath>
#include <set>

#include <gtest/gtest.h>

namespace eofkit::linalg {
namespace {

/// The largest difference from plain loops, relative to the largest entry.
template <class Value>
double product_error(Index m, Index n, Index vectors, bool with_projections) {
  const std::vector<double> numbers = row_major(random_matrix(m, n, 1));
  std::vector<std::vector<Value>> matrix;  // Separate rows, so that a sanitizer sees a read past one.
  std::vector<const Value*> rows;
  std::vector<double> weights;
  for (Index i = 0; i < m; ++i) {
    rows.push_back(matrix.emplace_back(numbers.begin() + i * n, numbers.begin() + (i + 1) * n).data());
    weights.push_back(real(i % 4));
  }
  const Dense v = random_matrix(n, vectors, 2);
  Dense z = random_matrix(n, vectors, 3);
  Dense expected = z;
  Dense projections(m, with_projections ? vectors : 0);
  add_gram_product({std::span<const Value* const>(rows), weights, n}, v, z, projections);

  double error = 0;
  double size = 0;
  for (Index j = 0; j < vectors; ++j) {
    for (Index i = 0; i < m; ++i) {
      double dot = 0;
      for (Index t = 0; t < n; ++t) dot += rows[i][t] * v(t, j);
      for (Index t = 0; t < n; ++t) expected(t, j) += weights[i] * dot * rows[i][t];
      if (with_projections) error += std::abs(projections(i, j) - dot);
    }
    for (Index t = 0; t < n; ++t) {
      error += std::abs(z(t, j) - expected(t, j)) / real(n);
      size = std::max(size, std::abs(expected(t, j)));
    }
  }
  return error / size;
}

TEST(Kernels, EveryInstructionSetMatchesPlainLoopsInFloat64) {
  std::set<std::string> sets;
  for_each_instruction_set([&] {
    sets.insert(instruction_set());
    for (const Index m : {0, 1, 5, 103}) {
      for (const Index n : {1, 7, 16, 61, 1601, 9001}) {
        for (const Index vectors : {1, 2, 7, 8}) {
          SCOPED_TRACE(fmt::format("{}: {} x {}, {} vectors", instruction_set(), m, n, vectors));
          if (m * n > 200'000 && vectors > 2) continue;
          EXPECT_LT(product_error<double>(m, n, vectors, n % 2 == 0), 1e-13);
          EXPECT_LT(product_error<float>(m, n, vectors, n == 61), 1e-13);
        }
      }
    }
  });
#if defined(__x86_64__)
  EXPECT_EQ(sets.contains("AVX2"), __builtin_cpu_supports("avx2") != 0);
#endif
}

}  // namespace
}  // namespace eofkit::linalg
