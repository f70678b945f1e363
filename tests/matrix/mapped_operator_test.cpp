#include <cmath>

#include "matrix/centred_selection.hpp"
#include "solve/driver.hpp"
#include "support/held_matrix.hpp"
#include "support/reference.hpp"

namespace eofkit::matrix {
namespace {

void expect_modes_of_a_selection(Index rows, Index columns, Solver solver, bool presummed = false) {
  SCOPED_TRACE(fmt::format("{} x {}, solver {}", rows, columns, static_cast<int>(solver)));
  linalg::Dense whole = test::with_spectrum(rows, columns, test::geometric(std::min<Index>(rows, 30), 0.6));
  for (double& value : whole.storage()) value += 0.1;
  std::vector<Index> samples;
  for (Index t = 0; t < columns; ++t) {
    if (t % 17 != 3) samples.push_back(t);
  }
  const linalg::Dense centred = test::centred_at(whole, samples);
  const test::DenseSvd expected = test::dense_svd(centred);

  const test::HeldMatrix held(whole, std::vector<double>(rows, 1.0), presummed);
  const CentredSelection selection(columns, samples);
  const MappedMatrix mapped = map_samples(*held.op, selection);
  EXPECT_NEAR(mapped.squared_norm / linalg::dot(expected.values, expected.values), 1, 1e-11);
  parallel::Progress progress;
  Journal journal;
  const solve::Solution found = solve::decompose(*mapped.op,
                                                 {.squared_norm = mapped.squared_norm,
                                                  .centred = true,
                                                  .spare_bytes = 1024 * mebibyte,
                                                  .may_round = !presummed},
                                                 {.modes = 4, .solver = solver}, progress, journal);
  EXPECT_EQ(found.solver, solver);
  if (presummed) {
    EXPECT_EQ(held.op->passes(), 2);
  }
  const linalg::Dense patterns = linalg::times(centred.view().row_block(held.own), found.factors.right);
  for (Index j = 0; j < 4; ++j) {
    EXPECT_NEAR(found.factors.singular_values.at(j), expected.values[j], 1e-11);
    EXPECT_NEAR(std::abs(linalg::dot(found.factors.right.col(j), expected.right.col(j))), 1, 1e-11);
    found.factors.projections.read([&](Range part, linalg::ConstView block) {
      for (Index i = 0; i < block.rows; ++i) EXPECT_NEAR(block(i, j), patterns(part.begin + i, j), 1e-13);
    });
  }
}

TEST(RanksMappedOperator, ServesEverySolver) {
  for (const Solver solver : {Solver::gram, Solver::block, Solver::arpack, Solver::randomized}) {
    expect_modes_of_a_selection(400, 150, solver);
    expect_modes_of_a_selection(7, 700, solver);
  }
  expect_modes_of_a_selection(110, 11'000, Solver::gram);  // In more than one strip of columns.
}

TEST(RanksMappedOperator, PassesOnAHeldGramMatrix) {
  expect_modes_of_a_selection(90, 40, Solver::gram, true);
}

}  // namespace
}  // namespace eofkit::matrix
