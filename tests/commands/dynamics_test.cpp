// What `pop` and `lfca` return to a caller.

#include "eofkit/dynamics.hpp"

#include <cmath>
#include <numbers>

#include "support/fixtures.hpp"

namespace eofkit {
namespace {

class RanksDynamics : public test::WithFolder {
 protected:
  static constexpr Index days = 240;

  /// Of two travelling waves, of 6 and 80 days, which have 9 tenths and 1 tenth of the variance.
  template <class Request>
  Request request_for_waves() {
    linalg::Dense field(24, days);
    for (Index t = 0; t < days; ++t) {
      for (Index p = 0; p < field.rows(); ++p) {
        const auto wave = [&](double length, double period) {
          return std::cos(2 * std::numbers::pi * (real(p) / length - real(t) / period));
        };
        field(p, t) = 3 * wave(24, 6) + wave(8, 80);
      }
    }
    test::world().from_root([&] { test::write_field(path("in.nc"), field, 4, {0, days}); });
    Request request;
    request.input.paths = {path("in.nc")};
    request.weights = Weights::none;
    request.pcs = 4;
    return request;
  }
};

TEST_F(RanksDynamics, PopSeriesTurnByTheirMultipliers) {
  const PopResult result = pop(MPI_COMM_WORLD, request_for_waves<PopRequest>());
  ASSERT_EQ(std::ssize(result.pcs), 4 * days);
  EXPECT_EQ(result.step_days, 1);
  for (Index j = 0; j < 4; ++j) {
    EXPECT_NEAR(result.periods.at(j), j < 2 ? 80 : 6, 1e-8);
    EXPECT_NEAR(result.variance_fractions.at(j), j < 2 ? 0.05 : 0.45, 1e-8);
    EXPECT_EQ(result.e_folding_times.at(j), HUGE_VAL);
    EXPECT_LT(std::abs(result.pcs[4L * 101 + j] - result.multipliers.at(j) * result.pcs[4L * 100 + j]), 1e-8);
  }
}

TEST_F(RanksDynamics, LfcaKeepsTheSlowWave) {
  auto request = request_for_waves<LfcaRequest>();
  request.cutoff = "480h";
  request.svd.modes = 2;
  const LfcaResult result = lfca(MPI_COMM_WORLD, request);
  EXPECT_EQ(result.cutoff_steps, 20);
  ASSERT_EQ(std::ssize(result.filtered_pcs), 2 * days);
  for (Index j = 0; j < 2; ++j) {
    EXPECT_NEAR(result.ratios.at(j), 1, 0.01);
    EXPECT_NEAR(result.variance_fractions.at(j), 0.05, 0.001);
    EXPECT_NEAR(result.filtered_pcs[2L * 120 + j], result.pcs.at(2L * 120 + j), 0.05);
  }
  request.svd.variance = 0.9;
  EXPECT_TRUE(test::fails_with(ErrorKind::input, {"--variance"}, [&] { lfca(MPI_COMM_WORLD, request); }));
}

}  // namespace
}  // namespace eofkit
