// MCA and CCA against the dense SVD of the covariance matrix that they never form.

#include <cmath>
#include <numbers>

#include "methods/coupled/analyses.hpp"
#include "methods/coupled/harmonics.hpp"
#include "support/dice.hpp"
#include "support/held_matrix.hpp"
#include "support/reference.hpp"

namespace eofkit::methods {
namespace {

using linalg::ConstView;
using linalg::Dense;
using test::world;

constexpr std::array routes = {Solver::gram, Solver::block};

/// Points × samples.
struct Fields {
  Dense left;
  Dense right;
  Index lag = 0;
  bool weighted = true;
  bool presummed = false;
  std::vector<Range> pieces;
  Index spare_bytes = 1024 * mebibyte;

  [[nodiscard]] SamplePairs pairs() const {
    return lagged_pairs(pieces.empty() ? std::vector<Range>{{0, left.cols()}} : pieces, lag);
  }
  /// One point in five has no weight.
  [[nodiscard]] std::vector<double> weights(const Dense& field) const {
    std::vector<double> values(field.rows(), 1.0);
    for (Index i = 0; i < field.rows() && weighted; ++i) values[i] = real((i + 1) % 5);
    return values;
  }
  [[nodiscard]] Dense weigh(Dense field) const {
    const std::vector<double> all = weights(field);
    for (Index j = 0; j < field.cols(); ++j) {
      for (Index i = 0; i < field.rows(); ++i) field(i, j) *= std::sqrt(all[i]);
    }
    return field;
  }
};

/// Mixtures of the same `rank` series, whose amplitudes fall by `ratio`, with noise of their own.
Fields coupled_fields(Index left_points, Index right_points, Index samples, Index rank = 12,
                      double ratio = 0.7, double noise = 0.05) {
  Dense series = linalg::random_matrix(samples, rank, 1);
  for (Index j = 0; j < rank; ++j) linalg::scale(series.col(j), std::pow(ratio, j));
  const auto field = [&](Index points, std::uint64_t seed) {
    Dense values = linalg::random_matrix(points, samples, seed);
    linalg::gemm(1, linalg::random_matrix(points, rank, seed + 1), linalg::Op::plain, series,
                 linalg::Op::transposed, noise, values);
    return values;
  };
  return {field(left_points, 10), field(right_points, 20)};
}

/// Two fields whose covariance has these singular values, squared and over n − 1.
Fields with_shared_spectrum(Index points, Index samples, const std::vector<double>& values) {
  const Index rank = std::ssize(values);
  std::vector<Index> all(samples);
  std::iota(all.begin(), all.end(), 0);
  Dense series = test::dense_svd(test::centred_at(linalg::random_matrix(rank, samples, 1), all)).right;
  for (Index j = 0; j < rank; ++j) linalg::scale(series.col(j), values[j]);
  const auto field = [&](std::uint64_t seed) {
    return linalg::times(test::dense_svd(linalg::random_matrix(points, rank, seed)).left,
                         linalg::transposed(series));
  };
  return {.left = field(2), .right = field(3), .weighted = false};
}

struct Outcome : CoupledSolution {
  Index passes = 0;
  std::vector<std::string> notices;
};

template <class Options>
Outcome run(const Fields& fields, const Options& options, parallel::Progress progress = {},
            const parallel::Communicator& comm = world()) {
  const test::HeldMatrix left(fields.left, fields.weights(fields.left), fields.presummed, comm);
  const test::HeldMatrix right(fields.right, fields.weights(fields.right), fields.presummed, comm);
  const CoupledProblem problem = {{*left.op, left.squared_norm, false, left.labels},
                                  {*right.op, right.squared_norm, false, {}},
                                  fields.pairs(),
                                  fields.spare_bytes,
                                  testing::TempDir()};
  Journal journal;
  Outcome outcome;
  if constexpr (std::is_same_v<Options, McaOptions>) {
    static_cast<CoupledSolution&>(outcome) = mca(problem, options, progress, journal);
  } else {
    static_cast<CoupledSolution&>(outcome) = cca(problem, options, progress, journal);
  }
  outcome.passes = std::max(left.op->passes(), right.op->passes());
  outcome.notices = journal.notices();
  return outcome;
}

McaOptions by(Solver solver, Index modes) { return {.svd = {.modes = modes, .solver = solver}}; }

/// Series of any length, and all singular values.
struct Expected {
  std::vector<double> values;
  Dense left;
  Dense right;
};

Expected dense_mca(const Fields& fields) {
  const Dense a = linalg::transposed(fields.weigh(test::centred_at(fields.left, fields.pairs().left)));
  const Dense b = linalg::transposed(fields.weigh(test::centred_at(fields.right, fields.pairs().right)));
  test::DenseSvd svd = test::dense_svd(linalg::inner_products(a, b));
  linalg::scale(svd.values, 1 / real(a.rows() - 1));
  return {svd.values, linalg::times(a, svd.left), linalg::times(b, svd.right)};
}

Expected dense_cca(const Fields& fields, const CcaOptions& options) {
  const Dense a = fields.weigh(test::centred_at(fields.left, fields.pairs().left));
  Dense left = test::dense_svd(a).right;
  test::DenseSvd right = test::dense_svd(fields.weigh(test::centred_at(fields.right, fields.pairs().right)));
  left.resize_cols(options.left_pcs);
  right.right.resize_cols(options.right_pcs);
  for (Index j = 0; j < options.right_pcs && !options.whitens_right; ++j)
    linalg::scale(right.right.col(j), right.values[j] / std::sqrt(real(a.cols() - 1)));
  const test::DenseSvd svd = test::dense_svd(linalg::inner_products(left, right.right));
  Expected expected = {svd.values, linalg::times(left, svd.left), linalg::times(right.right, svd.right)};
  const Dense patterns = linalg::times(a, expected.left);
  for (Index j = 0; j < patterns.cols(); ++j) {
    if (std::ranges::max(patterns.col(j), {}, [](double value) { return std::abs(value); }) > 0) continue;
    linalg::scale(expected.left.col(j), -1);
    linalg::scale(expected.right.col(j), -1);
  }
  return expected;
}

double largest_difference(ConstView a, ConstView b) {
  double largest = 0;
  for (Index j = 0; j < a.cols; ++j) {
    for (Index i = 0; i < a.rows; ++i) largest = std::max(largest, std::abs(a(i, j) - b(i, j)));
  }
  return largest;
}

/// The patterns are regressions on the series, and the adjoint ones give the series back.
void expect_patterns(const Fields& fields, const CoupledModes& modes, bool is_left) {
  const CoupledSide& side = is_left ? modes.left : modes.right;
  const Dense& field = is_left ? fields.left : fields.right;
  const std::vector<Index>& samples = is_left ? modes.pairs.left : modes.pairs.right;
  const Dense centred = test::centred_at(field, samples);
  const Range own = even_share(field.rows(), world().size(), world().rank());
  Dense patterns(own.size(), side.patterns.cols());
  side.patterns.read(
      [&](Range rows, ConstView block) { linalg::copy(block, patterns.view().row_block(rows)); });

  Dense both = side.series;
  both.append((is_left ? modes.right : modes.left).series);
  Dense regressions = linalg::times(centred.view().row_block(own), both);
  linalg::scale(regressions.storage(), 1 / real(centred.cols() - 1));
  const double size = largest_difference(field, Dense(field.rows(), field.cols()));
  EXPECT_LE(largest_difference(regressions, patterns), 1e-12 * size);

  const std::vector<double> weights = fields.weights(field);
  const Index k = std::min<Index>(modes.size(), 4);
  const Index first = (modes.holds_adjoints() ? modes.adjoint() : modes.heterogeneous()).begin;
  Dense series(centred.cols(), k);
  std::vector<double> variances(k);
  for (Index j = 0; j < k; ++j) {
    for (Index i = 0; i < own.size(); ++i) {
      const double weight = weights[own.begin + i];
      const double adjoint = patterns(i, first + j);
      variances[j] += weight * patterns(i, j) * patterns(i, j);
      for (Index t = 0; t < series.rows(); ++t)
        series(t, j) += weight * adjoint * (field(own.begin + i, samples[t]) - side.mean_shifts[i]);
    }
  }
  world().all_reduce(series.storage(), parallel::Reduce::sum);
  world().all_reduce(variances, parallel::Reduce::sum);
  for (Index j = 0; j < k; ++j) {
    EXPECT_NEAR(variances[j] / side.total_variance, side.variance_fractions[j], 1e-9);
    if (!modes.holds_adjoints())
      linalg::scale(series.col(j), std::sqrt(real(series.rows() - 1)) / linalg::norm(series.col(j)));
  }
  EXPECT_LT(largest_difference(series, side.series), 1e-6);
}

void expect_values(const CoupledModes& modes, const Expected& expected, Index count) {
  ASSERT_EQ(modes.size(), count);
  for (Index j = 0; j < count; ++j) {
    EXPECT_NEAR(modes.singular_values[j], expected.values[j],
                1e-12 * expected.values[0] + 1e-9 * expected.values[j]);
    EXPECT_LE(modes.residuals[j], 1e-8);
  }
  const double total = linalg::dot(expected.values, expected.values);
  EXPECT_NEAR(modes.squared_covariance, total, 1e-9 * total + 4 * modes.squared_covariance_error);
  EXPECT_LE(modes.squared_covariance_error, 0.011 * total);
}

void expect_modes(const Fields& fields, const CoupledModes& modes, Expected expected, Index count,
                  double accuracy = 2e-6) {
  expect_values(modes, expected, count);
  if (modes.size() != count) return;
  const double degrees = real(expected.left.rows() - 1);
  for (Index j = 0; j < count; ++j) {
    for (Dense* series : {&expected.left, &expected.right})
      linalg::scale(series->col(j), std::sqrt(degrees) / linalg::norm(series->col(j)));
    EXPECT_NEAR(modes.correlations[j], linalg::dot(expected.left.col(j), expected.right.col(j)) / degrees,
                accuracy);
  }
  EXPECT_LT(largest_difference(modes.left.series, expected.left), accuracy);
  EXPECT_LT(largest_difference(modes.right.series, expected.right), accuracy);
  expect_patterns(fields, modes, true);
  expect_patterns(fields, modes, false);
}

void expect_both_routes(const Fields& fields, Index wanted, Index existing, double accuracy = 2e-6) {
  const Expected expected = dense_mca(fields);
  for (const Solver solver : routes) {
    SCOPED_TRACE(fmt::format("{} and {} by {}, solver {}", fields.left.rows(), fields.right.rows(),
                             fields.left.cols(), static_cast<int>(solver)));
    const Outcome outcome = run(fields, by(solver, wanted));
    EXPECT_EQ(outcome.solver, solver);
    expect_modes(fields, outcome.modes, expected, existing, accuracy);
    if (solver == Solver::gram || std::min(fields.left.rows(), fields.right.rows()) <= 128) {
      EXPECT_EQ(outcome.modes.squared_covariance_error, 0);
    }
  }
}

TEST(RanksMca, MatchesTheDefinitionInEveryShape) {
  for (const auto& [left, right, samples] : {std::array<Index, 3>{200, 170, 101},
                                             {150, 190, 400},
                                             {20, 300, 200},
                                             {300, 20, 200},
                                             {60, 60, 20'000}})
    expect_both_routes(coupled_fields(left, right, samples), 8, 8);
}

TEST(RanksMca, PairsAtALagWithinPiecesAndCentresAgain) {
  Fields fields = coupled_fields(140, 90, 120);
  for (double& value : fields.left.storage()) value += 1000;
  fields.pieces = {{0, 50}, {50, 52}, {52, 120}};
  for (const Index lag : {3, -2}) {
    fields.lag = lag;
    expect_both_routes(fields, 4, 4, 1e-5);
  }
  EXPECT_EQ(fields.pairs().size(), 114);
  EXPECT_EQ(fields.pairs().left[48], 54);
  EXPECT_EQ(fields.pairs().right[48], 52);
  fields.lag = 66;
  EXPECT_TRUE(test::fails_with(ErrorKind::input, {"lag", "overlap"}, [&] { (void)fields.pairs(); }));
}

TEST(RanksMca, ReturnsOnlyTheModesThatExist) {
  expect_both_routes(coupled_fields(1, 150, 130), 5, 1);
  expect_both_routes(coupled_fields(150, 3, 130), 10, 3);
  expect_both_routes(coupled_fields(200, 150, 130, 5, 0.5, 0), 12, 5);
  EXPECT_EQ(run(coupled_fields(150, 3, 130), by(Solver::automatic, 10)).notices.size(), 1);
  const Fields three_samples = coupled_fields(5, 4, 3);
  expect_modes(three_samples, run(three_samples, by(Solver::block, 10)).modes, dense_mca(three_samples), 2);
}

TEST(RanksMca, KeepsItsDigitsOnSteepSpectraAndAtAnyScale) {
  expect_both_routes(with_shared_spectrum(150, 140, test::geometric(60, 0.6)), 20, 20, 1e-4);
  Fields fields = coupled_fields(150, 160, 140, 40, 0.4, 0);
  fields.right = coupled_fields(150, 160, 140, 40, 1, 1).right;
  expect_both_routes(fields, 10, 10, 1e-4);
  fields = coupled_fields(150, 160, 140);
  linalg::scale(fields.left.storage(), 1e-22);
  linalg::scale(fields.right.storage(), 1e20);
  expect_both_routes(fields, 6, 6);
}

/// Each side has a size, a rank, a fall and a floor of noise of its own.
Fields random_fields(Dice& dice) {
  constexpr std::array ratios = {0.1, 0.3, 0.5, 0.7, 0.9, 1.0};
  constexpr std::array noises = {0.0, 1e-9, 1e-6, 1e-3, 1.0};
  constexpr std::array<Index, 3> most_points = {3, 40, 170};
  const Index samples = 60 + dice.roll(200);
  if (dice.roll(5) == 1) {  // In steps of equal values.
    std::vector<double> values(dice.roll(55));
    const Index copies = dice.roll(12);
    const double ratio = ratios.at(dice.roll(ratios.size()) - 1);
    for (Index j = 0; j < std::ssize(values); ++j) values[j] = std::pow(ratio, j / copies);
    return with_shared_spectrum(55 + dice.roll(100), samples, values);
  }
  const auto draw = [&] {
    const Index points = dice.roll(most_points.at(std::min<Index>(dice.roll(5) - 1, 2)));
    const Index rank = dice.roll(60);
    const double ratio = ratios.at(dice.roll(ratios.size()) - 1);
    return coupled_fields(points, points, samples, rank, ratio, noises.at(dice.roll(noises.size()) - 1));
  };
  Fields fields;
  fields.left = draw().left;
  fields.right = draw().right;
  fields.lag = 5 * (dice.roll(3) - 2);
  return fields;
}

TEST(RanksMca, ConvergesOnRandomShapesAndSpectra) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Dice dice(seed);
    const Fields fields = random_fields(dice);
    const Index count = dice.roll(20);
    const std::vector<double> values = dense_mca(fields).values;
    const Index clear = std::ranges::count_if(values, [&](double value) { return value > 1e-5 * values[0]; });
    for (const Solver solver : routes) {
      SCOPED_TRACE(fmt::format("seed {}, solver {}", seed, static_cast<int>(solver)));
      const CoupledModes modes = run(fields, by(solver, count)).modes;
      EXPECT_GE(modes.size(), std::min(count, clear));
      // The squares bear the rounding errors of the two Gram matrices.
      const double rounding = 1e-15 * modes.left.total_variance * modes.right.total_variance;
      for (Index j = 0; j < modes.size(); ++j) {
        const double square = values[j] * values[j];
        EXPECT_NEAR(std::pow(modes.singular_values[j], 2), square, 2e-9 * square + rounding);
        EXPECT_NEAR(modes.singular_values[j], values[j], 1e-3 * values[j]);
        EXPECT_LE(modes.residuals[j], 1e-8);
      }
      const double total = linalg::dot(values, values);
      EXPECT_NEAR(modes.squared_covariance, total, 1e-9 * total + 4 * modes.squared_covariance_error);
    }
  }
}

TEST(RanksMca, RestartsOnFlatSpectraInLittleMemory) {
  Fields fields = coupled_fields(180, 200, 900, 1, 1, 1);
  fields.left = linalg::random_matrix(180, 900, 5);
  expect_both_routes(fields, 5, 5, 1e-5);
  // The Gram matrices are singular, and the values far from zero, which feeds the null spaces.
  fields = with_shared_spectrum(300, 500, test::geometric(300, 0.9995));
  expect_both_routes(fields, 5, 5, 1e-4);
  const McaOptions options = by(Solver::block, 5);
  fields.spare_bytes =
      static_cast<Index>(mca_footprint({300, 300, 500, 8, world().size(), 2}, options).least);
  expect_values(run(fields, options).modes, dense_mca(fields), 5);
  fields.spare_bytes = 1000;
  EXPECT_TRUE(test::fails_with(ErrorKind::input, {"memory"}, [&] { (void)run(fields, options); }));
}

TEST(RanksMca, FindsEveryCopyOfARepeatedValue) {
  std::vector<double> values(19, 1.0);
  for (const double value : test::geometric(120, 0.9, 0.5)) values.push_back(value);
  const Fields fields = with_shared_spectrum(150, 260, values);
  for (const Solver solver : routes) {
    for (const Index count : {6, 22})
      expect_values(run(fields, by(solver, count)).modes, dense_mca(fields), count);
  }
}

TEST(RanksMca, RefusesFieldsThatDoNotCovaryOrVary) {
  Fields fields = {Dense(140, 96), Dense(130, 96)};
  for (Index t = 0; t < 96; ++t) {
    for (Index i = 0; i < 140; ++i)
      fields.left(i, t) = std::sin(std::numbers::pi * real(t * (1 + i % 3)) / 48);
    for (Index i = 0; i < 130; ++i)
      fields.right(i, t) = std::cos(std::numbers::pi * real(t * (1 + i % 4)) / 48);
  }
  for (const Solver solver : routes)
    EXPECT_TRUE(
        test::fails_with(ErrorKind::input, {"no covariance"}, [&] { (void)run(fields, by(solver, 2)); }));
  EXPECT_TRUE(test::fails_with(ErrorKind::input, {"no covariance"}, [&] {
    (void)run(fields, CcaOptions{2, 2});
  }));
  for (Index t = 1; t < 96; ++t) std::ranges::fill(fields.right.col(t), 0.1);
  fields.lag = 1;
  EXPECT_TRUE(test::fails_with(ErrorKind::input, {"right", "does not vary"},
                               [&] { (void)run(fields, by(Solver::automatic, 2)); }));
}

TEST(RanksMca, FindsAllModesOrThoseThatCoverAFraction) {
  const Fields fields = coupled_fields(70, 60, 40, 12, 0.7, 0.5);
  expect_modes(fields, run(fields, by(Solver::automatic, all_modes)).modes, dense_mca(fields), 39);
  // Each squared value is 0.9 of the last, so 22 of them hold 1 − 0.9²² = 0.9015.
  const Fields falling = with_shared_spectrum(125, 300, test::geometric(125, std::pow(0.9, 0.25)));
  for (const Solver solver : routes) {
    McaOptions options = by(solver, 0);
    options.svd.variance = 0.9;
    const Outcome outcome = run(falling, options);
    EXPECT_EQ(outcome.solver, solver);
    expect_values(outcome.modes, dense_mca(falling), 22);
  }
}

TEST(RanksMca, EstimatesTheTotalAlikeOnAnyRanks) {
  const parallel::Communicator alone(MPI_COMM_SELF);
  for (const double ratio : {0.8, 0.99}) {
    const Fields fields = coupled_fields(150, 200, 300, 100, ratio, 0.3);
    const CoupledModes modes = run(fields, by(Solver::block, 1)).modes;
    expect_values(modes, dense_mca(fields), 1);
    EXPECT_GT(modes.squared_covariance_error, 0);
    EXPECT_NEAR(
        run(fields, by(Solver::block, 1), {}, alone).modes.squared_covariance / modes.squared_covariance, 1,
        1e-7);
  }
}

TEST(RanksMca, ReadsPresummedFieldsOnceMore) {
  Fields fields = coupled_fields(30, 200, 80);
  fields.presummed = true;
  fields.lag = 1;
  const Outcome outcome = run(fields, by(Solver::automatic, 5));
  expect_modes(fields, outcome.modes, dense_mca(fields), 5);
  EXPECT_EQ(outcome.passes, 2);
  // Centring such a sum loses digits, which the residuals show and passes restore.
  fields = coupled_fields(30, 200, 80);
  fields.presummed = true;
  for (double& value : fields.right.storage()) value += 1e4;
  expect_modes(fields, run(fields, by(Solver::automatic, 5)).modes, dense_mca(fields), 5, 1e-5);
}

TEST(RanksMca, ResumesWhereItsPassesRanOut) {
  const Fields fields = coupled_fields(150, 140, 300, 100, 0.98, 1);
  McaOptions options = by(Solver::block, 5);
  const Index in_one_go = run(fields, options).passes;
  std::vector<parallel::Progress::Entry> saved;
  const auto progress = [&] {
    return parallel::Progress(
        world(), saved, [&](const auto& entries) { saved = entries; }, 0);
  };
  options.svd.max_passes = 11;
  EXPECT_TRUE(test::fails_with(ErrorKind::convergence, {"max-passes"},
                               [&] { (void)run(fields, options, progress()); }));
  options.svd.max_passes = 0;
  const Outcome resumed = run(fields, options, progress());
  expect_modes(fields, resumed.modes, dense_mca(fields), 5);
  EXPECT_LE(resumed.passes, in_one_go - 4);
  EXPECT_EQ(run(fields, options, progress()).passes, 2);  // To centre, and to finish.

  const Fields others = coupled_fields(150, 140, 300);
  expect_values(run(others, options, progress()).modes, dense_mca(others), 5);
}

TEST(RanksMca, FailsAtAToleranceThatRoundingForbids) {
  for (const Solver solver : routes) {
    McaOptions options = by(solver, 8);
    options.svd.tolerance = 1e-17;
    EXPECT_TRUE(test::fails_with(ErrorKind::convergence, {"rounding"},
                                 [&] { (void)run(coupled_fields(90, 80, 100), options); }));
  }
}

/// The p-value of the leading mode, from surrogates that are summed up from turned waves.
double dense_p_value(const Fields& fields, Index surrogates) {
  const Index n = fields.left.cols();
  const double observed = dense_mca(fields).values[0];
  const Dense normals = linalg::random_matrix(n, 2 * surrogates, 7);
  Index larger = 0;
  for (Index s = 0; s < surrogates; ++s) {
    std::vector<double> response(n);
    for (Index f = 1; 2 * f <= n; ++f) {
      const double phase = std::atan2(normals(f, 2 * s), normals(f, 2 * s + 1));
      for (Index t = 0; t < n; ++t) {
        const double angle = 2 * std::numbers::pi * real(f * t) / real(n);
        response[t] +=
            (2 * f == n ? std::copysign(1, phase) * std::cos(angle) : 2 * std::cos(angle + phase)) / real(n);
      }
    }
    Dense turn(n, n);
    for (Index t = 0; t < n * n; ++t) turn(t % n, t / n) = response[(t / n - t % n + n) % n];
    larger += dense_mca({fields.left, linalg::times(fields.right, turn)}).values[0] >= observed ? 1 : 0;
  }
  return real(1 + larger) / real(1 + surrogates);
}

Dense red_noise(Index points, Index samples, std::uint64_t seed) {
  Dense values = linalg::random_matrix(points, samples, seed);
  for (Index t = 1; t < samples; ++t) linalg::add_multiple(0.8, values.col(t - 1), values.col(t));
  return values;
}

TEST(RanksSurrogates, MatchTheDefinitionAtEvenAndPrimeLengths) {
  for (const Index n : {4, 30, 37}) {
    const Fields fields = {red_noise(3, n, n), red_noise(4, n, n + 1)};
    const McaOptions options = {.svd = {.modes = 2}, .surrogates = 4000, .seed = 1};
    EXPECT_NEAR(run(fields, options).modes.test.p_values.at(0), dense_p_value(fields, 1500), 0.05);
  }
}

/// Unrelated, with amplitudes that fall by `ratio` from point to point.
Fields red_fields(Index left_points, Index right_points, Index samples, double ratio) {
  Fields fields = {red_noise(left_points, samples, 1), red_noise(right_points, samples, 2)};
  for (Index i = 0; i < right_points; ++i) {
    for (Index t = 0; t < samples; ++t) fields.right(i, t) *= std::pow(ratio, i);
  }
  return fields;
}

TEST(RanksSurrogates, DependOnTheSeedAndNotOnRanksOrRoute) {
  const parallel::Communicator alone(MPI_COMM_SELF);
  for (const Index points : {270, 750}) {  // With more, the test cannot afford the whole field.
    const Fields fields = red_fields(30, points, 2003, 0.95);
    McaOptions options = {.svd = {.modes = 4, .solver = Solver::gram}, .surrogates = 99, .seed = 1};
    const Outcome first = run(fields, options);
    EXPECT_EQ(first.modes.test.left_eofs, 0);
    EXPECT_EQ(first.modes.test.right_eofs, 50);
    EXPECT_TRUE(first.notices.empty());
    options.svd.solver = Solver::block;
    EXPECT_EQ(run(fields, options, {}, alone).modes.test.p_values, first.modes.test.p_values);
    options.seed = 2;
    EXPECT_NE(run(fields, options).modes.test.p_values, first.modes.test.p_values);
  }
}

TEST(RanksSurrogates, FindALinkBeyondTheLeadingEofs) {
  Fields fields = red_fields(1, 300, 2003, 0.99);
  fields.weighted = false;
  for (Index t = 0; t < 2003; ++t) fields.right(299, t) = 0.35 * fields.left(0, t);
  const CoupledModes modes = run(fields, McaOptions{.svd = {.modes = 1}, .surrogates = 99}).modes;
  EXPECT_NE(modes.test.right_eofs, 50);
  EXPECT_EQ(modes.test.p_values.at(0), 0.01);
}

TEST(RanksSurrogates, SayWhenTheEofsThatTheyCanAffordFallShort) {
  Fields fields = red_fields(1, 350, 12'000, 1);
  fields.weighted = false;
  const Outcome outcome = run(fields, McaOptions{.svd = {.modes = 1}, .surrogates = 9});
  EXPECT_EQ(outcome.modes.test.right_eofs, 299);
  EXPECT_NE(outcome.notices.at(0).find("299 leading EOFs of the right field. Those give only"),
            std::string::npos);
}

TEST(RanksSurrogates, FindATrueLink) {
  Fields fields = coupled_fields(20, 30, 200);
  const McaOptions options = {.svd = {.modes = 2}, .surrogates = 199};
  EXPECT_EQ(run(fields, options).modes.test.p_values, std::vector(2, 1 / 200.0));
  fields.pieces = {{0, 90}, {90, 200}};
  EXPECT_EQ(run(fields, options).modes.test.p_values, std::vector(2, 1 / 200.0));
}

TEST(Surrogates, KeepTheCovarianceOfPiecesOfAnyLengths) {
  std::vector<Index> all(40);
  std::iota(all.begin(), all.end(), 0);
  const Dense series = linalg::transposed(test::centred_at(red_noise(3, 40, 1), all));
  const Dense covariance = linalg::inner_products(series, series);
  parallel::ThreadPool pool(2);
  const std::vector<Range> pieces = {{0, 1}, {1, 3}, {3, 20}, {20, 23}, {23, 24}, {24, 40}};
  const Harmonics harmonics = harmonics_of(pool, series, pieces);
  for (const Dense& form : {harmonics.amplitudes, harmonics.turned(RandomSequence(1))})
    EXPECT_LT(largest_difference(linalg::inner_products(form, form), covariance), 1e-11);
}

/// Seasons need their pieces apart, and short holes need them joined.
TEST(Surrogates, HoldTheirLevelWithSeasonsAndHoles) {
  const parallel::Communicator alone(MPI_COMM_SELF);
  constexpr Index trials = 2000;
  for (const bool has_seasons : {true, false}) {
    Dice dice(1);
    Fields fields = {.weighted = false};
    std::vector<Index> kept;
    for (Index t = 20; kept.size() < 120; ++t) {
      if (has_seasons ? t % 12 >= 3 : dice.roll(10) == 1) continue;
      const Index place = std::ssize(kept);
      if (kept.empty() || kept.back() < t - 1) fields.pieces.push_back({place, place});
      ++fields.pieces.back().end;
      kept.push_back(t);
    }
    Index rejected = 0;
    for (std::uint64_t trial = 0; trial < trials; ++trial) {
      fields.left = test::centred_at(red_noise(2, kept.back() + 1, 2 * trial), kept);
      fields.right = test::centred_at(red_noise(2, kept.back() + 1, 2 * trial + 1), kept);
      const McaOptions options = {.svd = {.modes = 1}, .surrogates = 19, .seed = trial};
      rejected += run(fields, options, {}, alone).modes.test.p_values.at(0) <= 0.05 ? 1 : 0;
    }
    EXPECT_NEAR(real(rejected) / trials, 0.05, 0.02) << (has_seasons ? "seasons" : "holes");
  }
}

TEST(RanksCca, MatchesTheDefinitionWithAndWithoutWhitening) {
  Fields fields = coupled_fields(140, 30, 120, 12, 0.8, 1);
  for (const Index lag : {0, 2}) {
    fields.lag = lag;
    for (const Solver solver : routes) {
      for (const CcaOptions& options :
           {CcaOptions{6, 4, true, {.solver = solver}}, CcaOptions{4, 7, false, {.solver = solver}}})
        expect_modes(fields, run(fields, options).modes, dense_cca(fields, options), 4, 1e-5);
    }
  }
  fields.presummed = true;
  const CcaOptions options = {5, 5, true, {.modes = 2}};
  expect_modes(fields, run(fields, options).modes, dense_cca(fields, options), 2);
}

TEST(RanksCca, KeepsTheSavedWorkOfFieldsOfOneNormApart) {
  Fields fields = coupled_fields(40, 40, 60);
  for (Index t = 0; t < 60; ++t)
    std::ranges::copy(fields.left.col((t + 7) % 60), fields.right.col(t).begin());
  std::vector<parallel::Progress::Entry> saved;
  const CcaOptions options = {3, 3};
  for (int round = 0; round < 2; ++round) {
    const parallel::Progress progress(
        world(), saved, [&](const auto& entries) { saved = entries; }, 0);
    expect_modes(fields, run(fields, options, progress).modes, dense_cca(fields, options), 3);
  }
}

TEST(RanksCca, RefusesOrWarnsOfTooManyPcs) {
  const auto refuses = [](const Fields& fields, const CcaOptions& options, const std::string& reason) {
    return test::fails_with(ErrorKind::input, {"pcs", reason}, [&] { (void)run(fields, options); });
  };
  EXPECT_TRUE(refuses(coupled_fields(20, 30, 60, 3, 0.5, 0), {4, 3}, "only 3 modes"));
  EXPECT_TRUE(refuses(coupled_fields(20, 2, 60), {4, 3}, "at most 2 modes"));
  EXPECT_TRUE(refuses(coupled_fields(50, 50, 30), {15, 15}, "correlation of 1"));
  EXPECT_EQ(run(coupled_fields(50, 50, 30), CcaOptions{12, 12}).notices.size(), 1);
  EXPECT_EQ(run(coupled_fields(50, 50, 30), CcaOptions{3, 3}).notices.size(), 0);
}

}  // namespace
}  // namespace eofkit::methods
