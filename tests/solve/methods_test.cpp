// Paths that only large problems take, reached here with small ones.

#include <cmath>

#include "linalg/blas.hpp"
#include "matrix/cpu_operator.hpp"
#include "solve/krylov_basis.hpp"
#include "solve/method.hpp"
#include "support/fixtures.hpp"
#include "support/reference.hpp"

namespace eofkit::solve {
namespace {

using test::world;

/// Runs `method` on a matrix whose rows are split evenly.
Outcome run_on(const linalg::Dense& matrix, Index count,
               const std::function<Outcome(const Problem&)>& method) {
  const linalg::Dense transposed =
      linalg::transposed(matrix.view().row_block(even_share(matrix.rows(), world().size(), world().rank())));
  std::vector<const double*> rows;
  for (Index i = 0; i < transposed.cols(); ++i) rows.push_back(transposed.col(i).data());
  const std::vector<double> weights(rows.size(), 1.0);
  const matrix::ResidentRows source({std::span<const double* const>(rows), weights, matrix.cols()});
  parallel::ThreadPool pool(2);
  const Journal journal;
  matrix::CpuOperator op(world(), pool, source, journal);
  return method({.op = op, .count = count, .last_pass = 1000});
}

TEST(RanksScalapack, SolvesTheGramMatrixOfEitherSideAtAwkwardOrders) {
  for (const auto& [m, n] : {std::pair{90, 20}, {100, 65}, {137, 100}, {301, 257}, {130, 700}}) {
    SCOPED_TRACE(fmt::format("{} x {}", m, n));
    const linalg::Dense matrix = test::with_spectrum(m, n, test::geometric(std::min(m, n), 0.97));
    const test::DenseSvd expected = test::dense_svd(matrix);
    const Outcome outcome =
        run_on(matrix, 11, [](const Problem& problem) { return solve_by_gram(problem, 0); });
    for (Index j = 0; j < 11; ++j) {
      EXPECT_NEAR(outcome.pairs.values.at(j), expected.values[j] * expected.values[j], 1e-13);
      EXPECT_NEAR(std::abs(linalg::dot(outcome.pairs.vectors.col(j), expected.right.col(j))), 1, 1e-13);
    }
  }
}

TEST(RanksScalapack, FindsAFewVectorsInTightClustersAndAmongZeros) {
  std::vector<double> values(20, 1.0);
  values.resize(45, 0.5);
  const linalg::Dense matrix = test::with_spectrum(400, 290, values);
  for (const Index count : {1, 30, 70}) {
    SCOPED_TRACE(count);
    const linalg::Eigenpairs pairs =
        run_on(matrix, count, [](const Problem& problem) { return solve_by_gram(problem, 0); }).pairs;
    linalg::Dense residuals = linalg::inner_products(matrix, linalg::times(matrix, pairs.vectors));
    const linalg::Dense products = linalg::inner_products(pairs.vectors, pairs.vectors);
    for (Index j = 0; j < count; ++j) {
      EXPECT_NEAR(pairs.values.at(j), j < 45 ? values[j] * values[j] : 0, 1e-13);
      linalg::add_multiple(-pairs.values[j], pairs.vectors.view().col(j), residuals.col(j));
      EXPECT_LT(linalg::norm(residuals.col(j)), 1e-13);
      for (Index i = 0; i < count; ++i) EXPECT_NEAR(products(i, j), i == j ? 1 : 0, 1e-13);
    }
  }
}

TEST(RanksRoundedGram, PolishesOrStopsShortAsTheSpectrumSteepens) {
  const auto passes_for = [](double ratio, double tolerance) -> Index {
    const linalg::Dense matrix = test::with_spectrum(3000, 100, test::geometric(100, ratio));
    Index passes = 0;
    const Outcome outcome = run_on(matrix, 6, [&](Problem problem) {
      problem.tolerance = tolerance;
      Outcome own = solve_by_rounded_gram(problem);
      passes = problem.op.passes();
      return own;
    });
    if (!outcome.converged()) return 0;
    linalg::Dense residuals = linalg::inner_products(matrix, linalg::times(matrix, outcome.pairs.vectors));
    for (Index j = 0; j < 6; ++j) {
      const double exact = std::pow(ratio, 2 * real(j));
      linalg::add_multiple(-exact, outcome.pairs.vectors.col(j), residuals.col(j));
      EXPECT_LT(linalg::norm(residuals.col(j)), 2 * tolerance * exact);
    }
    return passes;
  };
  EXPECT_EQ(passes_for(0.9, 1e-6), 2);
  EXPECT_EQ(passes_for(0.6, 1e-9), 3);
  EXPECT_EQ(passes_for(0.2, 1e-9), 0);
}

TEST(RanksBlock, StopsEarlyOnlyWhereTheSpectrumIsTooFlatForItsBudget) {
  const auto within_twenty_passes = [](const Problem& problem) {
    return solve_by_block_krylov(problem, {.block = 4, .pass_seconds = 1, .alternative_seconds = 20});
  };
  EXPECT_TRUE(
      run_on(test::with_spectrum(400, 300, test::geometric(300, 0.9)), 8, within_twenty_passes).converged());
  EXPECT_FALSE(run_on(linalg::random_matrix(3000, 300, 1), 8, within_twenty_passes).converged());
}

TEST(RanksBlock, TakesAQuarterOfArpacksPasses) {
  std::vector<double> values(300);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = std::pow(static_cast<double>(i + 1), -0.6);
  const linalg::Dense matrix = test::with_spectrum(400, 300, values);
  const std::vector<double> own =
      linalg::row_major(matrix.view().row_block(even_share(400, world().size(), world().rank())));
  const RowBlock<double> rows{own.data(), std::ssize(own) / 300, 300};
  const Index arpack_passes = svd(world().handle(), rows, {.modes = 20, .solver = Solver::arpack}).passes;
  const Outcome outcome = run_on(matrix, 20, [&](const Problem& problem) {
    // Passes count as costly, as for a large matrix, so that convergence is checked after each.
    Outcome result = solve_by_block_krylov(problem, {.block = 8, .pass_seconds = 1});
    EXPECT_LE(4 * (problem.op.passes() + 1), arpack_passes);
    return result;
  });
  EXPECT_TRUE(outcome.converged());
}

// With few distinct eigenvalues the space soon holds its own products, and grows by rounding errors alone.
TEST(RanksKrylovBasis, StaysOrthonormalWhereProductsAddNothingNew) {
  constexpr Index order = 120;
  constexpr Index block = 4;
  for (const double spread : {0.0, 1e-14, 1e-12}) {
    for (const double rest : {1.0, 0.5, 0.0}) {
      SCOPED_TRACE(fmt::format("spread {}, rest {}", spread, rest));
      std::vector<double> values = test::geometric(order, 1 - spread);
      linalg::scale(std::span(values).subspan(order / 2), rest);
      const Outcome outcome =
          run_on(test::with_spectrum(130, order, values), order - block, [](const Problem& problem) {
            KrylovBasis basis(problem, block, problem.count);
            while (!basis.is_full()) basis.expand(linalg::Precision::float64);
            return basis.extract(basis.ritz(basis.size()));
          });
      linalg::Dense excess = linalg::inner_products(outcome.pairs.vectors, outcome.pairs.vectors);
      for (Index j = 0; j < excess.cols(); ++j) excess(j, j) -= 1;
      EXPECT_LT(linalg::norm(excess.storage()), 1e-13);
      EXPECT_NEAR(outcome.pairs.values.at(0), 1, 1e-13);
    }
  }
}

TEST(CostModel, FollowsShapeModesAndMemory) {
  const auto choice = [](Index rows, Index columns, Index count, Index spare_bytes = Index{1} << 34) {
    return choose_solver(Solver::automatic, {rows, columns, 0, count, 4, 2, 2, spare_bytes, 0, 50e9, 50e9});
  };
  EXPECT_EQ(choice(1'000'000, 120, 20), Solver::gram);
  EXPECT_EQ(choice(100, 50'000, 20), Solver::gram);
  EXPECT_EQ(choice(100'000, 15'000, 20), Solver::block);
  EXPECT_EQ(choice(100'000, 1500, 400), Solver::gram);
  EXPECT_EQ(choice(100'000, 1500, 400, mebibyte), Solver::block);
}

}  // namespace
}  // namespace eofkit::solve
