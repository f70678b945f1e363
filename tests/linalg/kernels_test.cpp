#include "linalg/kernels/kernels.hpp"

#include <cmath>
#include <set>

#include <gtest/gtest.h>

namespace eofkit::linalg {
namespace {

/// The mean difference from plain loops, relative to the largest entry and summed over the vectors.
template <class Value>
double product_error(Index m, Index n, Index vectors, bool with_projections,
                     Precision precision = Precision::float64) {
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
  add_gram_product({std::span<const Value* const>(rows), weights, n}, v, z, projections, precision);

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

TEST(Kernels, EveryInstructionSetMatchesPlainLoops) {
  std::set<std::string> sets;
  for_each_instruction_set([&] {
    sets.insert(instruction_set());
    for (const Index m : {0, 1, 5, 103}) {
      for (const Index n : {1, 7, 16, 61, 1601, 9001}) {
        for (const Index vectors : {1, 2, 7, 8, 37}) {
          SCOPED_TRACE(fmt::format("{}: {} x {}, {} vectors", instruction_set(), m, n, vectors));
          if (m * n > 200'000 && vectors > 2) continue;
          EXPECT_LT(product_error<double>(m, n, vectors, n % 2 == 0), 1e-13);
          EXPECT_LT(product_error<float>(m, n, vectors, n == 61), 1e-13);
          EXPECT_LT(product_error<float>(m, n, vectors, false, Precision::float32) / real(vectors), 1e-6);
        }
      }
    }
  });
#if defined(__x86_64__)
  EXPECT_EQ(sets.contains("AVX2"), __builtin_cpu_supports("avx2") != 0);
#endif
}

TEST(Kernels, LongRowsMatchPlainLoopsAcrossBandsAndStrips) {
  for_each_instruction_set([&] {
    for (const auto& [m, n, vectors] : {std::tuple{1, 32'769, 2}, {26, 33'001, 13}, {197, 32'896, 5}}) {
      SCOPED_TRACE(fmt::format("{}: {} x {}, {} vectors", instruction_set(), m, n, vectors));
      EXPECT_LT(product_error<double>(m, n / 2 + 1, vectors, true), 1e-13);
      EXPECT_LT(product_error<float>(m, n, vectors, m < 100), 1e-13);
      EXPECT_LT(product_error<float>(m, n, vectors, false, Precision::float32) / real(vectors), 1e-6);
    }
  });
}

TEST(Kernels, TheRoundedGramMatrixHasTheDigitsOfFloat32AtAnyScale) {
  for_each_instruction_set([&] {
    for (const Index n : {1, 23, 48, 131, 530}) {
      constexpr Index m = 250;
      Dense transposed = random_matrix(n, m, 1);
      scale(transposed.storage(), 1e60);
      std::vector<const double*> rows;
      std::vector<double> weights;
      for (Index i = 0; i < m; ++i) {
        rows.push_back(transposed.col(i).data());
        weights.push_back(real(i % 4));
      }
      const Dense gram = rounded_gram({std::span<const double* const>(rows), weights, n}, 1e-120);
      for (Index j = 0; j < n; ++j) {
        for (Index t = j; t < n; ++t) {
          double expected = 0;
          for (Index i = 0; i < m; ++i) expected += 1e-120 * weights[i] * rows[i][t] * rows[i][j];
          ASSERT_NEAR(gram(t, j), expected, 1e-6 * m) << instruction_set() << ", order " << n;
        }
      }
    }
  });
}

TEST(Kernels, TheRoundedGramMatrixKeepsTheVariationsOfRowsAboutALevel) {
  for_each_instruction_set([&] {
    constexpr Index m = 250;
    constexpr Index n = 131;
    Dense transposed = random_matrix(n, m, 1);
    std::vector<const double*> rows;
    std::vector<double> weights;
    for (Index i = 0; i < m; ++i) {
      for (double& value : transposed.col(i)) value += 280 * real(i % 3 - 1);
      rows.push_back(transposed.col(i).data());
      weights.push_back(real(i % 4));
    }
    const Dense gram = rounded_gram({std::span<const double* const>(rows), weights, n}, 1);
    for (Index j = 0; j < n; ++j) {
      for (Index t = j; t < n; ++t) {
        double expected = 0;
        for (Index i = 0; i < m; ++i) expected += weights[i] * rows[i][t] * rows[i][j];
        ASSERT_NEAR(gram(t, j), expected, 1e-6 * m) << instruction_set();
      }
    }
  });
}

}  // namespace
}  // namespace eofkit::linalg
