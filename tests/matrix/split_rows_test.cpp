#include <cmath>

#include "linalg/blas.hpp"
#include "matrix/cpu_operator.hpp"
#include "solve/driver.hpp"
#include "support/fixtures.hpp"
#include "support/reference.hpp"

namespace eofkit::matrix {
namespace {

using linalg::Dense;
using linalg::Precision;
using test::world;

/// An operator over the columns of `transposed`, which are lent to it.
struct Lent {
  Lent(Dense given, std::vector<double> given_weights)
      : transposed(std::move(given)), weights(std::move(given_weights)) {}

  [[nodiscard]] std::vector<const double*> pointers() {
    std::vector<const double*> all;
    for (Index i = 0; i < transposed.cols(); ++i) all.push_back(transposed.col(i).data());
    return all;
  }

  Dense transposed;
  std::vector<double> weights;
  const std::vector<const double*> rows = pointers();
  ResidentRows source{{std::span(rows), weights, transposed.rows()}};
  parallel::ThreadPool pool{2};
  Journal journal;
  CpuOperator op{world(), pool, source, journal, CpuOperator::Access::lent};
};

TEST(RanksSplitRows, ServeFloat32PassesInAnyUnitsAndComeBackBitForBit) {
  Dense transposed = linalg::random_matrix(301, 1000, world().rank());
  std::vector<double> weights;
  for (Index i = 0; i < transposed.cols(); ++i) {
    const double unit = i == 5 ? 0 : std::pow(10.0, real(i % 21 - 10) * 12);
    linalg::scale(transposed.col(i), unit);
    transposed(7, i) *= 1e-30;
    weights.push_back(i % 5 == 0 ? 0 : 1 / (unit * unit));
  }
  linalg::scale(transposed.col(10), 1e-310);
  Lent lent(transposed, weights);
  const Dense v = linalg::random_matrix(301, 8, 9);
  Dense exact = lent.op.local_product(v);
  for (int round = 0; round < 2; ++round) {
    Dense rounded = lent.op.local_product(v, nullptr, Precision::float32);
    linalg::add_multiple(-1, exact.storage(), rounded.storage());
    EXPECT_LT(linalg::norm(rounded.storage()), 1e-6 * linalg::norm(exact.storage()));
    EXPECT_GT(linalg::norm(rounded.storage()), 1e-10 * linalg::norm(exact.storage()));
  }
  (void)lent.op.squared_norm({});
  EXPECT_TRUE(std::ranges::equal(lent.transposed.storage(), transposed.storage()));
}

TEST(RanksSplitRows, LeaveTheModesExact) {
  const std::vector<double> values = test::geometric(300, 0.97);
  const Dense matrix = test::with_spectrum(4000, 300, values);
  const Dense own =
      linalg::transposed(matrix.view().row_block(even_share(4000, world().size(), world().rank())));
  Lent lent(own, std::vector<double>(own.cols(), 1.0));
  parallel::Progress progress;
  const solve::Facts facts = {.squared_norm = linalg::dot(values, values), .spare_bytes = 1024 * mebibyte};
  const solve::Factors factors =
      solve::decompose(lent.op, facts, {.modes = 3, .solver = Solver::block}, progress, lent.journal).factors;
  for (Index j = 0; j < 3; ++j) {
    EXPECT_NEAR(factors.singular_values.at(j) / values[j], 1, 1e-13);
    EXPECT_LE(factors.residuals[j], 1e-8);
  }
  EXPECT_TRUE(std::ranges::equal(lent.transposed.storage(), Dense(own).storage()));
}

}  // namespace
}  // namespace eofkit::matrix
