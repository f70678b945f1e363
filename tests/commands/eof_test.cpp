// From files to modes, through the public functions.

#include "eofkit/eof.hpp"

#include <cmath>
#include <complex>
#include <filesystem>
#include <fstream>
#include <numbers>

#include <netcdf.h>

#include "core/random.hpp"
#include "eofkit/synth.hpp"
#include "support/fixtures.hpp"
#include "support/reference.hpp"

namespace eofkit {
namespace {

using linalg::Dense;
using test::fails_with;
using test::world;

constexpr Index modes = 4;
const double missing = std::nan("");

/// Values that float32 holds exactly, so that one answer serves both precisions.
Dense field_of(Index points, Index steps) {
  Dense field = test::with_spectrum(points, steps, test::geometric(std::min(points, steps), 0.8, 100));
  for (double& value : field.storage()) value = static_cast<float>(value + 20);
  return field;
}

class RanksEof : public test::WithFolder {
 protected:
  std::string write(const std::string& name, const Dense& field, Index latitudes,
                    const test::Storage& storage = {}, Range steps = {}) {
    world().from_root([&] {
      test::write_field(path(name), field, latitudes, steps.empty() ? Range{0, field.cols()} : steps,
                        storage);
    });
    return path(name);
  }

  [[nodiscard]] EofRequest request_for(const std::vector<std::string>& inputs) const {
    return {.input = {.paths = inputs},
            .output = path("out.nc"),
            .weights = Weights::none,
            .svd = {.modes = modes},
            .stats = path("stats.json")};
  }

  /// Runs the request and compares the result and its file with a dense SVD.
  static EofResult expect_modes_of(const Dense& field, const EofRequest& request, double tolerance = 1e-7) {
    const test::Anomalies anomalies = test::anomalies_of(field);
    const test::DenseSvd expected = test::dense_svd(anomalies.values);
    const double root = std::sqrt(real(anomalies.values.cols() - 1));
    EofResult result = eof(MPI_COMM_WORLD, request);
    EXPECT_EQ(result.points, std::ranges::count(anomalies.used, true));
    EXPECT_EQ(result.samples, anomalies.values.cols());
    const std::vector<double> patterns = test::read_back(request.output, "eof");
    const Index k = request.svd.modes;
    Index wrong = 0;
    for (Index j = 0; j < k; ++j) {
      const double spread = expected.values[j] / root;
      EXPECT_NEAR(std::sqrt(result.eigenvalues.at(j)) / spread, 1, tolerance);
      for (Index t = 0; t < result.samples; ++t)
        wrong += std::abs(result.pcs.at(t * k + j) / root - expected.right(t, j)) < tolerance ? 0 : 1;
      for (Index p = 0; p < field.rows(); ++p) {
        const double value = patterns.at(j * field.rows() + p);
        wrong += (anomalies.used[p] ? std::abs(value / spread - expected.left(p, j)) < tolerance
                                    : std::isnan(value))
                     ? 0
                     : 1;
      }
    }
    EXPECT_EQ(wrong, 0);
    return result;
  }

  [[nodiscard]] Index stat(const std::string& name) const {
    const std::string json = test::contents_of(path("stats.json"));
    return std::stoll(json.substr(json.find('"' + name + "\": ") + name.size() + 4));
  }

  /// The run fails on every rank and leaves the folder as it was.
  void expect_refusal(const EofRequest& request, const std::vector<std::string>& words) {
    const std::vector<std::string> before = files();
    EXPECT_TRUE(fails_with(ErrorKind::input, words, [&] { eof(MPI_COMM_WORLD, request); }));
    EXPECT_EQ(files(), before);
  }
};

TEST_F(RanksEof, AnyLayoutGivesTheModesOfADenseSvd) {
  Dense field = field_of(Index{21} * 33, 50);
  for (Index t = 0; t < field.cols(); ++t) std::fill_n(&field(40, t), 300, missing);
  int threads = 0;
  for (const test::Storage& storage :
       std::vector<test::Storage>{{},
                                  {.format = NC_CLASSIC_MODEL, .single_precision = true},
                                  {.time_axis = 1},
                                  {.format = NC_64BIT_DATA, .time_axis = 2},
                                  {.single_precision = true, .chunks = {1, 21, 33}, .compressed = true},
                                  {.chunks = {50, 2, 2}, .compressed = true},
                                  {.chunks = {7, 10, 9}, .compressed = true, .checksummed = true},
                                  {.time_axis = 1, .chunks = {4, 6, 5}},
                                  {.time_axis = 2, .chunks = {4, 6, 11}, .compressed = true}}) {
    SCOPED_TRACE(threads);
    EofRequest request = request_for({write("in.nc", field, 21, storage)});
    request.svd.threads = 1 + threads++ % 3;
    expect_modes_of(field, request, storage.single_precision ? 1e-6 : 1e-7);
  }
}

TEST_F(RanksEof, FilesAreOrderedByTimeWhateverTheirNamesAndLayouts) {
  const Dense field = field_of(Index{12} * 20, 45);
  write("c.nc", field, 12, {.chunks = {4, 5, 20}, .compressed = true}, {0, 17});
  write("a.nc", field, 12, {.format = NC_CLASSIC_MODEL, .single_precision = true}, {17, 18});
  write("b.nc", field, 12, {.chunks = {27, 3, 3}}, {18, 45});
  expect_modes_of(field, request_for({path("?.nc")}));
}

TEST_F(RanksEof, AnEmptyFirstStepAndLatePointsDoNotDecideTheMask) {
  Dense field = field_of(Index{10} * 30, 60);
  const RandomSequence random(3);
  for (Index t = 0; t < field.cols(); ++t) {
    for (Index p = 0; p < field.rows(); ++p) {
      const bool late = p >= 200 && t < (p % 2 == 0 ? 25 : 55);
      const bool absent_when_probed = p < 20 && (t == 30 || t == 7);
      if (t == 0 || late || absent_when_probed || random.uniform(t * 300 + p) < 0.05) field(p, t) = missing;
    }
  }
  const EofResult result = expect_modes_of(
      field, request_for({write("in.nc", field, 10, {.chunks = {1, 10, 30}, .compressed = true})}));
  EXPECT_EQ(result.notices.size(), 3);  // The sample, the dropped points and the filled gaps.
}

TEST_F(RanksEof, RanksGetEqualNumbersOfValidPointsAndChunksAreDecodedOnce) {
  Dense field = field_of(Index{30} * 40, 64);
  for (Index t = 0; t < field.cols(); ++t) std::fill_n(&field(0, t), 900, missing);
  expect_modes_of(field,
                  request_for({write("in.nc", field, 30, {.chunks = {1, 10, 40}, .compressed = true})}));
  EXPECT_EQ(stat("most_points_on_a_rank"), ceil_div(300, world().size()));
  EXPECT_EQ(stat("chunks_decoded") - stat("chunks_probed"), 64 * 3);
  EXPECT_LE(stat("chunks_probed"), 2 * 3);
}

TEST_F(RanksEof, SomeRanksMayHaveNoPoints) {
  const Dense field = field_of(2, 30);
  EofRequest request = request_for({write("in.nc", field, 1)});
  request.svd.modes = 2;
  expect_modes_of(field, request);
}

TEST_F(RanksEof, AnHdf5MatrixIsReadThroughMpiIoAndWrittenAsMatrices) {
  Dense matrix = field_of(500, 40);
  for (Index t = 0; t < matrix.cols(); ++t) matrix(1, t) = missing;
  world().from_root([&] { test::write_matrix(path("in.h5"), matrix); });
  EofRequest request = request_for({path("in.h5")});
  expect_modes_of(matrix, request);
  EXPECT_NE(test::contents_of(request.stats).find(R"("io_driver": "mpi-io")"), std::string::npos);
  EXPECT_EQ(stat("bytes_read"), 500 * 40 * 8);

  request.output = path("svd.h5");
  eof(MPI_COMM_WORLD, request);
  const test::DenseSvd expected = test::dense_svd(test::anomalies_of(matrix).values);
  const std::vector<double> rows = test::read_back(request.output, "rowIndex");
  const std::vector<double> left = test::read_back(request.output, "U");
  EXPECT_EQ(rows.size(), 499);
  for (Index i = 0; i < std::ssize(rows); ++i) {
    EXPECT_EQ(rows[i], i == 0 ? 0 : i + 1);
    EXPECT_NEAR(left.at(i * modes + 3), expected.left(i == 0 ? 0 : i + 1, 3), 1e-8);
  }
}

TEST_F(RanksEof, FindsPlantedModesInEveryFormat) {
  const SynthSizes shape = {.time = 40, .depth = 3, .lat = 18, .lon = 25};
  const std::vector<std::pair<SynthRequest, double>> cases = {
      {{.output = path("a.nc"), .shape = shape, .land = 0.4, .type = SynthType::float64}, 1e-11},
      {{.output = path("b.nc"), .shape = shape, .land = 0.2, .chunks = {.time = 7, .lat = 5}, .deflate = 1},
       1e-6},
      {{.output = path("c.nc"),
        .shape = {40, 1, 18, 25},
        .format = SynthFormat::classic,
        .type = SynthType::packed_int16},
       1e-4},
      {{.output = path("d.h5"), .shape = shape, .land = 0.1, .type = SynthType::float64}, 1e-11},
      {{.output = path("e.h5"), .shape = shape, .type = SynthType::float64, .deflate = 1}, 1e-11}};
  for (const auto& [synth_request, tolerance] : cases) {
    SCOPED_TRACE(synth_request.output);
    const SynthResult planted = synth(MPI_COMM_WORLD, synth_request);
    const EofResult found = eof(MPI_COMM_WORLD, {.input = {.paths = {synth_request.output}}});
    EXPECT_EQ(found.points, planted.points);
    for (std::size_t j = 0; j < 10; ++j)
      EXPECT_NEAR(found.eigenvalues.at(j) / std::pow(real(j + 1), -1.2), 1, tolerance);
  }
}

TEST_F(RanksEof, SynthDoesNotDependOnTheNumberOfRanks) {
  SynthRequest request{.output = path("all.nc"), .shape = {70, 2, 90, 100}, .noise = 0.5, .land = 0.3};
  synth(MPI_COMM_WORLD, request);
  request.output = path("one.nc");
  if (world().is_root()) synth(MPI_COMM_SELF, request);
  world().barrier();
  EXPECT_TRUE(test::read_back(path("all.nc"), "field") == test::read_back(path("one.nc"), "field"));
}

TEST_F(RanksEof, ADamagedChunkThatOnlyTheLastRankReadsStopsAll) {
  Dense field = field_of(Index{20} * 20, 48);
  field(399, 47) = 12345.678;
  const std::string file = write("in.nc", field, 20, {.chunks = {1, 20, 20}, .checksummed = true});
  world().from_root([&] {
    std::string bytes = test::contents_of(file);
    bytes.at(bytes.find(std::string(reinterpret_cast<const char*>(&field(399, 47)), sizeof(double)))) ^= 1;
    std::ofstream(file, std::ios::binary) << bytes;
    std::ofstream(path("out.nc")) << "older output";
  });
  expect_refusal(request_for({file}), {"in.nc", "(47, 0, 0)", "checksum"});
  EXPECT_EQ(test::contents_of(path("out.nc")), "older output");
}

TEST_F(RanksEof, ABadHeaderThatOnlyTheLastRankReadsStopsAll) {
  const Dense field = field_of(24, 30);
  for (Index i = 0; i < 5; ++i) write(fmt::format("{}.nc", i), field, 4, {}, {5 * i, 5 * i + 5});
  const EofRequest request = request_for({path("?.nc")});
  write("5.nc", field, 6, {}, {25, 30});
  expect_refusal(request, {"5.nc", "0.nc", "grid"});
  write("5.nc", field, 4, {}, {24, 30});
  expect_refusal(request, {"5.nc", "4.nc", "1990-01-25", "--overlap"});
  world().from_root([&] { std::filesystem::resize_file(path("5.nc"), 3000); });
  expect_refusal(request, {"5.nc", "truncated"});
}

TEST_F(RanksEof, AWaveIsOneComplexModeOrAPair) {
  constexpr double frequency = 2 * std::numbers::pi / 12;
  Dense field(24, 48);
  for (Index t = 0; t < field.cols(); ++t) {
    for (Index p = 0; p < field.rows(); ++p) field(p, t) = 20 + std::cos(frequency * real(p - t));
  }
  EofRequest request = request_for({write("wave.nc", field, 4)});
  request.svd.modes = 1;
  request.hilbert = true;
  const EofResult complex = eof(MPI_COMM_WORLD, request);
  ASSERT_EQ(complex.pcs.size(), 48);
  ASSERT_EQ(complex.imaginary_pcs.size(), 48);
  const std::complex first(complex.pcs[0], complex.imaginary_pcs[0]);
  for (Index t = 0; t < 48; ++t) {
    const std::complex value(complex.pcs[t], complex.imaginary_pcs[t]);
    EXPECT_LT(std::abs(value / first - std::polar(1.0, frequency * real(t))), 1e-5);
  }

  request.hilbert = false;
  request.embed = "3,6";
  const EofResult extended = eof(MPI_COMM_WORLD, request);
  EXPECT_EQ(extended.samples, 36);
  EXPECT_EQ(extended.pairs, (std::vector<std::int64_t>{2, 1}));
  EXPECT_TRUE(extended.imaginary_pcs.empty());
}

TEST_F(RanksEof, FieldsWithoutModesAreRefused) {
  Dense field(24, 30);
  std::ranges::fill(field.storage(), 0.1);
  expect_refusal(request_for({write("constant.nc", field, 4)}), {"constant.nc", "no variance"});
  std::ranges::fill(field.storage(), missing);
  expect_refusal(request_for({write("empty.nc", field, 4)}), {"empty.nc", "missing"});
}

}  // namespace
}  // namespace eofkit
