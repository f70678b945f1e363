// One set of problems for every method, through the public function.

#include "eofkit/svd.hpp"

#include <cmath>

#include "linalg/blas.hpp"
#include "support/fixtures.hpp"
#include "support/reference.hpp"

namespace eofkit {
namespace {

using linalg::Dense;
using test::fails_with;
using test::geometric;
using test::with_spectrum;
using test::world;

/// Rank 0 is left empty when there are three or more.
Range own_rows(Index rows) {
  const int idle = world().size() >= 3 ? 1 : 0;
  return world().rank() < idle ? Range{} : even_share(rows, world().size() - idle, world().rank() - idle);
}

template <class Value = double>
SvdResult solve(const Dense& matrix, const SvdOptions& options) {
  const Range own = own_rows(matrix.rows());
  const std::vector<double> rows = linalg::row_major(matrix.view().row_block(own));
  const std::vector<Value> held(rows.begin(), rows.end());
  return svd(MPI_COMM_WORLD, RowBlock<Value>{held.data(), own.size(), matrix.cols()}, options);
}

void expect_values(const SvdResult& result, std::vector<double> expected, std::size_t count,
                   double tolerance) {
  expected.resize(count);
  EXPECT_EQ(result.singular_values.size(), count);
  for (std::size_t j = 0; j < std::min(count, result.singular_values.size()); ++j) {
    EXPECT_NEAR(result.singular_values[j] / expected[j], 1, tolerance) << "mode " << j;
    EXPECT_LE(result.residuals[j], 1e-8);
  }
}

std::vector<double> joined(std::vector<double> first, const std::vector<double>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

class RanksSvd : public testing::TestWithParam<Solver> {
 protected:
  static SvdOptions modes(Index count) { return {.modes = count, .solver = GetParam()}; }

  static void expect_dense_svd(const Dense& matrix, Index k, int threads) {
    const test::DenseSvd expected = test::dense_svd(matrix);
    const SvdResult result = solve(matrix, {.modes = k, .solver = GetParam(), .threads = threads});
    expect_values(result, expected.values, k, 1e-12);
    if (std::ssize(result.singular_values) != k) return;
    const Range own = own_rows(matrix.rows());
    double error = 0;
    for (Index j = 0; j < k; ++j) {
      for (Index t = 0; t < matrix.cols(); ++t)
        error = std::max(error, std::abs(result.right[t * k + j] - expected.right(t, j)));
      for (Index i = 0; i < own.size(); ++i)
        error = std::max(error, std::abs(result.left[i * k + j] - expected.left(own.begin + i, j)));
    }
    EXPECT_LT(error, 1e-7);
  }
};

TEST(RanksManyModes, AreOrthogonalAndExactWhetherOrNotTheGramMatrixGivesTheResiduals) {
  constexpr double rounding =
      std::numeric_limits<double>::epsilon();  // Of A v, which U has over its singular value.
  constexpr Index k = 40;
  for (const double ratio : {1.0, 0.9, 0.8}) {  // The last spreads too far for that.
    SCOPED_TRACE(ratio);
    const std::vector<double> values = geometric(120, ratio);
    const Dense matrix = with_spectrum(701, 120, values);
    const SvdResult result = solve(matrix, {.modes = k, .solver = Solver::gram, .threads = 2});
    expect_values(result, values, k, 1e-12);
    EXPECT_TRUE(std::ranges::is_sorted(result.singular_values, std::greater()));
    const linalg::ConstView left = {result.left.data(), k, std::ssize(result.left) / k, k};
    Dense products(k, k);
    linalg::gemm(1, left, linalg::Op::plain, left, linalg::Op::transposed, 0, products);
    world().all_reduce(products.storage(), parallel::Reduce::sum);
    const Dense right = linalg::transposed({result.right.data(), k, 120, k});
    Dense residuals = linalg::inner_products(matrix, linalg::times(matrix, right));
    for (Index j = 0; j < k; ++j) {
      for (Index i = 0; i < k; ++i)
        EXPECT_NEAR(products(i, j), i == j ? 1 : 0, std::max(2e-12, 20 * rounding / values[k - 1]));
      linalg::add_multiple(-values[j] * values[j], right.view().col(j), residuals.col(j));
      EXPECT_NEAR(result.residuals[j], linalg::norm(residuals.col(j)) / std::max(values[j] * values[j], 1e-5),
                  1e-9);
    }
  }
}

TEST_P(RanksSvd, MatchesADenseSvdOfATallMatrix) {
  expect_dense_svd(with_spectrum(401, 150, geometric(150, 0.95)), 12, 1);
}

TEST_P(RanksSvd, MatchesADenseSvdOfAWideMatrixWithThreads) {
  expect_dense_svd(with_spectrum(90, 523, geometric(90, 0.9)), 7, 3);
}

TEST_P(RanksSvd, SolvesTinyMatrices) {
  for (const auto& [m, n] : {std::pair{1, 1}, {1, 70}, {2, 2}, {70, 1}, {3, 4}, {40, 3}}) {
    expect_dense_svd(with_spectrum(m, n, geometric(std::min(m, n), 0.5)), std::min(m, n), 2);
  }
}

TEST_P(RanksSvd, ResolvesAFlatSpectrum) {
  const Dense noise = linalg::random_matrix(300, 260, 5);
  expect_values(solve(noise, modes(9)), test::dense_svd(noise).values, 9, 1e-12);
}

TEST_P(RanksSvd, DoesNotDependOnTheUnits) {
  for (const double unit : {1e-100, 1e-14, 1e60}) {
    const std::vector<double> values = geometric(100, 0.99, unit);
    expect_values(solve(with_spectrum(150, 100, values), modes(4)), values, 4, 1e-12);
  }
}

TEST_P(RanksSvd, FindsEveryCopyOfARepeatedValue) {
  const std::vector<double> tail = geometric(150, 0.99, 0.95);
  for (const std::vector<double>& head :
       {std::vector<double>(4, 1.0), std::vector<double>(19, 1.0), {3, 3, 2, 2, 1.5, 1.5, 1, 1}}) {
    const std::vector<double> values = joined(head, tail);
    for (const double tolerance : {1e-5, 1e-8}) {
      SvdResult result = solve(with_spectrum(260, 220, values),
                               {.modes = std::ssize(head) + 2, .solver = GetParam(), .tolerance = tolerance});
      for (double& residual : result.residuals) residual *= 1e-8 / tolerance;
      expect_values(result, values, head.size() + 2, tolerance);
    }
  }
}

TEST_P(RanksSvd, TakesAnyModesOfAnIdentity) {
  const std::vector<double> ones(120, 1.0);
  expect_values(solve(with_spectrum(130, 120, ones), modes(5)), ones, 5, 1e-12);
}

TEST_P(RanksSvd, ReturnsOnlyTheModesThatExist) {
  const std::vector<double> values = {5, 2, 1};
  expect_values(solve(with_spectrum(200, 180, values), modes(12)), values, 3, 1e-12);
  expect_values(solve<float>(with_spectrum(200, 180, values), modes(12)), values, 3, 1e-6);
  expect_values(solve(with_spectrum(3, 180, values), modes(all_modes)), values, 3, 1e-12);
}

TEST_P(RanksSvd, KeepsSmallModesThatSquaringWouldLose) {
  const std::vector<double> values = geometric(16, 0.12);  // The 14th is 1.1e-12 and the 15th does not exist.
  for (const Index rows : {150, 90}) {
    const SvdResult result = solve(with_spectrum(rows, 120, values), modes(16));
    EXPECT_EQ(result.singular_values.size(), 14);
    for (std::size_t j = 0; j < result.singular_values.size(); ++j)
      EXPECT_NEAR(result.singular_values[j], values[j], 1e-15 + 1e-11 * values[j]);
  }
}

TEST_P(RanksSvd, GivesTheWholeSpectrum) {
  const std::vector<double> values = geometric(270, 0.98);
  expect_values(solve(with_spectrum(300, 270, values), modes(all_modes)), values, 270, 1e-10);
}

TEST_P(RanksSvd, TakesJustEnoughModesForAFractionOfTheVariance) {
  const std::vector<double> values = geometric(400, std::sqrt(0.95));  // k modes explain 1 − 0.95^k.
  const Dense matrix = with_spectrum(420, 400, values);
  expect_values(solve(matrix, {.variance = 0.2, .solver = GetParam()}), values, 5, 1e-10);
  expect_values(solve(matrix, {.variance = 0.9, .solver = GetParam()}), values, 45, 1e-10);
  expect_values(solve(matrix, {.modes = 20, .variance = 0.9, .solver = GetParam()}), values, 20, 1e-10);
}

TEST_P(RanksSvd, ReportsTrueResiduals) {
  const Dense matrix = with_spectrum(200, 180, geometric(180, 0.99));
  const SvdResult result = solve(matrix, {.modes = 1, .solver = GetParam(), .tolerance = 1e-3});
  const double eigenvalue = result.singular_values[0] * result.singular_values[0];
  std::vector<double> difference = result.right;
  linalg::scale(difference, -eigenvalue);
  for (Index i = 0; i < matrix.rows(); ++i) {
    double dot = 0;
    for (Index t = 0; t < matrix.cols(); ++t) dot += matrix(i, t) * result.right[t];
    for (Index t = 0; t < matrix.cols(); ++t) difference[t] += dot * matrix(i, t);
  }
  double squares = 0;
  for (const double entry : difference) squares += entry * entry;
  EXPECT_NEAR(result.residuals[0], std::sqrt(squares) / eigenvalue, 1e-13);
}

TEST_P(RanksSvd, AToleranceBelowRoundingIsAConvergenceError) {
  EXPECT_TRUE(fails_with(ErrorKind::convergence, {"--tol"}, [] {
    (void)solve(with_spectrum(90, 80, geometric(80, 0.9)),
                {.modes = 3, .solver = GetParam(), .tolerance = 1e-19});
  }));
}

INSTANTIATE_TEST_SUITE_P(RanksEveryMethod, RanksSvd,
                         testing::Values(Solver::automatic, Solver::arpack, Solver::block, Solver::gram));

TEST(RanksSvdLimits, RunningOutOfPassesSaysHowFarItGot) {
  for (const Solver solver : {Solver::arpack, Solver::block}) {
    EXPECT_TRUE(fails_with(ErrorKind::convergence, {"--max-passes", "residual was about"}, [&] {
      (void)solve(linalg::random_matrix(300, 300, 1),
                  {.solver = solver, .max_passes = solver == Solver::arpack ? 40 : 6});
    }));
  }
}

TEST(RanksRandomized, MakesAFixedFewPassesAndAdmitsItsResiduals) {
  const std::vector<double> steep = geometric(200, 0.6);
  const SvdResult good = solve(with_spectrum(300, 200, steep), {.modes = 5, .solver = Solver::randomized});
  expect_values(good, steep, 5, 1e-10);
  const Dense noise = linalg::random_matrix(300, 200, 1);
  const SvdResult rough = solve(noise, {.modes = 5, .solver = Solver::randomized});
  EXPECT_EQ(rough.passes, good.passes);
  EXPECT_GT(rough.residuals[4], 1e-3);
  EXPECT_EQ(rough.right, solve(noise, {.modes = 5, .solver = Solver::randomized}).right);
}

TEST(RanksSvdLimits, ABadBlockOnOneRankFailsOnAll) {
  Dense matrix = linalg::random_matrix(20, 10, 1);
  matrix(19, 3) = std::nan("");
  EXPECT_TRUE(fails_with(ErrorKind::input, {"NaN"}, [&] { (void)solve(matrix, {}); }));
  EXPECT_TRUE(fails_with(ErrorKind::input, {"zero"}, [] { (void)solve(Dense(20, 10), {}); }));
  const bool is_last = world().rank() == world().size() - 1;
  EXPECT_TRUE(fails_with(ErrorKind::input, {"not a matrix"}, [&] {
    (void)svd(MPI_COMM_WORLD, RowBlock<double>{nullptr, is_last ? 1 : 0, 4});
  }));
}

TEST(RanksSvdLimits, WorksOnASubcommunicatorAndWithAStride) {
  const std::vector<float> padded = {3, 0, 99, 0, -4, 99};
  const SvdResult result = svd(MPI_COMM_SELF, RowBlock<float>{padded.data(), 2, 2, 3});
  expect_values(result, {4, 3}, 2, 1e-15);
  EXPECT_NEAR(result.right.at(2), -1, 1e-15);
}

}  // namespace
}  // namespace eofkit
