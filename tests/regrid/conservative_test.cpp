#include "regrid/areas/overlaps.hpp"
#include "regrid/meshes.hpp"
#include "support/fixtures.hpp"

namespace eofkit::regrid::test {
namespace {

using std::numbers::pi;

SparseRows conservative(const Mesh& source, const Mesh& target) {
  return weights_of(RegridMethod::conservative, source, target);
}

std::vector<double> cover_of(const Mesh& source, const Mesh& target) {
  return applied(conservative(source, target), std::vector<double>(source.size(), 1));
}

double integral(const std::vector<double>& values, const Mesh& mesh) {
  const std::vector<double> areas = cell_areas(mesh);
  long double sum = 0;
  for (std::size_t i = 0; i < areas.size(); ++i) sum += std::isnan(values[i]) ? 0 : values[i] * areas[i];
  return static_cast<double>(sum);
}

double farthest_from(double expected, const std::vector<double>& values) {
  double farthest = 0;
  for (const double value : values)
    farthest = std::max(farthest, std::isnan(value) ? HUGE_VAL : std::abs(value - expected));
  return farthest;
}

/// The part of each source's area that the targets get.
std::vector<double> parts_passed_on(const SparseRows& rows, const Mesh& source, const Mesh& target) {
  const std::vector<double> from = cell_areas(source);
  const std::vector<double> to = cell_areas(target);
  std::vector<double> parts(from.size());
  for (std::size_t row = 0; row < to.size(); ++row) {
    for (Index k = rows.starts[row]; k < rows.starts[row + 1]; ++k)
      parts[rows.sources[k]] += rows.values[k] * to[row] / from[rows.sources[k]];
  }
  return parts;
}

/// But for the rounding of their corners, and a sliver along each edge.
void expect_whole_cells(const std::vector<double>& parts, const Mesh& mesh) {
  const std::vector<double> areas = cell_areas(mesh);
  for (std::size_t i = 0; i < areas.size(); ++i)
    EXPECT_NEAR(parts[i], 1, (1e-15 + 6 * sliver_width * std::sqrt(areas[i])) / areas[i]) << areas[i];
}

void expect_conservation(const Mesh& source, const Mesh& target, Chance& chance) {
  const SparseRows rows = conservative(source, target);
  std::vector<double> values(source.size(), 1);
  EXPECT_NEAR(integral(values, source) / (4 * pi), 1, 1e-14);
  expect_whole_cells(applied(rows, values), target);
  expect_whole_cells(parts_passed_on(rows, source, target), source);
  for (double& value : values) value = chance.between(0, 1);
  EXPECT_NEAR(integral(applied(rows, values), target) / integral(values, source), 1, 1e-12);
  EXPECT_GT(std::ranges::min(rows.values), 0);
  for (Index row = 0; row < target.size(); ++row) {
    const auto sources =
        std::span(rows.sources).subspan(rows.starts[row], rows.starts[row + 1] - rows.starts[row]);
    EXPECT_EQ(std::ranges::adjacent_find(sources, std::greater_equal()), sources.end());
  }
}

TEST(Conservative, KeepsTheIntegralBetweenRandomMeshesOfEveryKind) {
  for (int seed = 0; seed < 60 * mesh_kinds * mesh_kinds && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Chance chance(seed);
    const Mesh source = random_mesh(seed % mesh_kinds, chance);
    expect_conservation(source, random_mesh(seed / mesh_kinds % mesh_kinds, chance), chance);
  }
}

TEST(Conservative, KeepsItsDigitsInFineCellsAtThePoles) {
  Chance chance(1);
  const Mesh coarse = rough_cube(5, 0.4, chance.direction(), chance);
  for (const double pole : {-90, 89}) {
    const Mesh cap = mesh_on(even_intervals(pole, pole + 1, 100), even_intervals(0, 360, 720));
    EXPECT_LT(farthest_from(1, cover_of(coarse, cap)), 1e-12);
    EXPECT_LT(farthest_from(1, cover_of(globe(1.5), cap)), 1e-12);
  }
}

TEST(Conservative, ParallelsAreSmallCircles) {
  // A square about the pole whose edges touch 60°N holds all of that cap.
  const double corner = std::atan(std::tan(pi / 3) / std::sqrt(2)) / radians_per_degree;
  const Mesh square = mesh_of_polygons({{{corner, 10}, {corner, 100}, {corner, 190}, {corner, 280}}});
  const Mesh bands = mesh_on(even_intervals(-90, 90, 6), even_intervals(0, 360, 1));
  const std::vector<double> cover = cover_of(square, bands);
  const double square_area = 4 * std::asin(0.25);
  EXPECT_NEAR(cover[5], 1, 1e-14);
  EXPECT_NEAR(cover[4], (square_area - pi * (2 - std::sqrt(3))) / (pi * (std::sqrt(3) - 1)), 1e-14);
  EXPECT_TRUE(std::isnan(cover[3]));
}

TEST(Conservative, AgreesWithCountingPoints) {
  const std::vector<Place> corners = {{-20, 150}, {15, -140}, {70, -170}};
  const Mesh target = globe(30);
  const std::vector<double> cover = cover_of(mesh_of_polygons({corners}), target);
  const std::vector<Place> centres = centres_of(target);
  for (std::size_t cell = 0; cell < centres.size(); ++cell) {
    double inside = 0;
    double all = 0;
    for (const Place step : centres_of(mesh_on(even_intervals(-15, 15, 100), even_intervals(-15, 15, 100)))) {
      const Vector point =
          Place{centres[cell].latitude + step.latitude, centres[cell].longitude + step.longitude}.direction();
      const auto is_left = [&](int i) {
        return dot(point, cross(corners[i].direction(), corners[(i + 1) % 3].direction())) > 0;
      };
      all += std::hypot(point.x, point.y);
      inside += is_left(0) && is_left(1) && is_left(2) ? std::hypot(point.x, point.y) : 0;
    }
    EXPECT_NEAR(std::isnan(cover[cell]) ? 0 : cover[cell], inside / all, 2e-3) << cell;
  }
}

TEST(Conservative, CellsThatOnlyTouchGetNothing) {
  Chance chance(2);
  for (int seed = 0; seed < 20 * mesh_kinds; ++seed) {
    const Mesh mesh = random_mesh(seed % mesh_kinds, chance);
    EXPECT_EQ(std::ssize(conservative(mesh, mesh).values), mesh.size()) << seed;
  }
  // Edges that agree only to rounding, in two conventions.
  const Mesh fine = mesh_on(even_intervals(-0.7, 2.3, 30), even_intervals(358.3, 361.3, 30));
  const Mesh coarse = mesh_on(even_intervals(-1, 2.6, 12), even_intervals(-2, 1.6, 12));
  EXPECT_EQ(std::ssize(conservative(fine, coarse).values), fine.size());
  const std::vector<double> octant = cover_of(mesh_of_polygons({{{0, 0}, {0, 90}, {90, 17}}}), globe(0.9));
  EXPECT_EQ(std::ranges::count_if(octant, [](double cover) { return cover > 0; }), 100 * 100);
}

TEST(Conservative, TakesOddCells) {
  const std::vector<std::pair<std::vector<Place>, double>> cells = {
      {{{90, 0}, {0, 170}, {-90, 0}, {0, -130}}, 2 * pi / 3},                  // A lune.
      {{{0, 0}, {90, 0}, {0, 180}, {0, 90}}, pi},                              // One with a straight angle.
      {{{45, 0}, {45, 180}, {0, 90}}, pi / 2},                                 // An edge through the pole.
      {{{0, 0}, {0, 90}, {0, 180}, {0, 270}, {-90, 0}}, 3 * pi / 2},           // A reflex angle at the pole.
      {{{0, 0}, {0, 90}, {1e20, 1e20}, {90, 0}, {90, 90}, {0, 360}}, pi / 2},  // Fill values and repeats.
      {{{10, 10}, {20, 10}, {30, 10}}, 0},
      {{{10, 10}, {10, 10}, {10, 10}}, 0}};
  Chance chance(3);
  for (const auto& [corners, area] : cells) {
    SCOPED_TRACE(area);
    const Mesh cell = mesh_of_polygons({corners});
    EXPECT_NEAR(cell_areas(cell)[0], area, 1e-14);
    for (int kind = 0; kind < 4 * mesh_kinds; ++kind) {
      const Mesh other = random_mesh(kind % mesh_kinds, chance);
      EXPECT_NEAR(integral(cover_of(cell, other), other), area, 1e-13);
      EXPECT_NEAR(integral(cover_of(other, cell), cell), area, 1e-13);
    }
  }
}

TEST(Conservative, CornersMayComeRowByRow) {
  const double area = cell_areas(mesh_of_polygons({{{10, 10}, {10, 20}, {30, 22}, {30, 10}}}))[0];
  const Mesh crossed =
      mesh_of_polygons({{{10, 10}, {10, 20}, {30, 10}, {30, 22}}, {{10, 10}, {30, 22}, {10, 20}, {30, 10}}});
  EXPECT_LT(farthest_from(area, cell_areas(crossed)), 1e-15);
}

TEST(Conservative, ARepeatedCellCountsOnce) {
  const Mesh north = mesh_on(even_intervals(-60, 90, 30), even_intervals(0, 360, 72));
  const Mesh ocean = tripolar(40, 60, true);
  EXPECT_LT(farthest_from(1, cover_of(ocean, north)), 1e-12);
  EXPECT_LT(farthest_from(1, cover_of(globe(5), ocean)), 1e-12);
  Mesh closed = mesh_on(even_intervals(-90, 90, 2), even_intervals(-5, 365, 37));
  closed.repeats = {36, 73};
  EXPECT_LT(farthest_from(1, cover_of(closed, north)), 1e-12);
  EXPECT_LT(farthest_from(1, cover_of(closed, ocean)), 1e-12);
  EXPECT_LT(farthest_from(1, cover_of(rotated_globe(9, 9, unit(Vector{1, 2, 3})), closed)), 1e-12);
}

TEST(Conservative, LongThinCellsAreFoundAllAlong) {
  std::vector<std::vector<Place>> cells;
  for (int i = 0; i < 400; ++i) {
    const double west = 0.9 * i;
    cells.push_back({{-78, west},
                     {-78, west + 0.9},
                     {-77.5, west + 0.9},
                     {i % 10 == 0 ? 70 : -77.5, i % 10 == 0 ? 73 : west}});
  }
  const Mesh ring = mesh_of_polygons(cells);
  for (const Mesh& other : {rotated_globe(10, 20, unit(Vector{1, 2, 3})),
                            rotated_globe(90, 180, unit(Vector{1, 2, 3})), globe(2), reduced(60, 0)})
    EXPECT_LT(farthest_from(1, parts_passed_on(conservative(ring, other), ring, other)), 1e-11);
}

TEST(Conservative, RefusesCentresWithoutCorners) {
  const Mesh places = stations({{10, 20}, {30, 40}});
  using eofkit::test::fails_with;
  EXPECT_TRUE(fails_with(ErrorKind::input, {"corners", "regrid to", "bilinear"},
                         [&] { (void)conservative(globe(30), places); }));
  EXPECT_TRUE(fails_with(ErrorKind::input, {"corners", "regrid from"},
                         [&] { (void)conservative(places, globe(30)); }));
}

TEST(RanksRegrid, WeightsHaveTheSameBitsAndFitTheirMemory) {
  const parallel::Communicator& comm = eofkit::test::world();
  parallel::ThreadPool pool(1 + (comm.rank() + 1) % 3);
  Chance chance(4);
  const std::vector<Mesh> meshes = {globe(5), tripolar(30, 50, true), reduced(24, 3),
                                    rough_cube(9, 0.3, {0, 0, 1}, chance)};
  for (const RegridMethod method :
       {RegridMethod::conservative, RegridMethod::bilinear, RegridMethod::nearest}) {
    for (const Mesh& source : meshes) {
      for (const Mesh& target : meshes) {
        const Weights weights = compute_weights(comm, pool, method, source, target);
        const SparseRows shared = expanded(weights, source, target, {0, target.size()});
        const SparseRows alone = weights_of(method, source, target);
        EXPECT_TRUE(shared.starts == alone.starts && shared.sources == alone.sources &&
                    shared.values == alone.values);
        if (std::holds_alternative<Separable>(weights)) continue;
        EXPECT_LE(12 * real(std::ssize(alone.values)) + 8 * real(target.size()),
                  weights_memory(method, source, target).kept);
      }
    }
  }
}

}  // namespace
}  // namespace eofkit::regrid::test
