#include <gtest/gtest.h>

#include "regrid/meshes.hpp"

namespace eofkit::regrid::test {
namespace {

constexpr RegridMethod bilinear = RegridMethod::bilinear;
constexpr RegridMethod nearest = RegridMethod::nearest;

std::vector<Place> random_places(Index count, double south, Chance& chance) {
  std::vector<Place> places;
  while (std::ssize(places) < count) {
    const Place place = Place::of(chance.direction());
    if (place.latitude > south) places.push_back(place);
  }
  return places;
}

Index entries_in(const SparseRows& rows, Index row) { return rows.starts[row + 1] - rows.starts[row]; }

std::vector<Index> row_sizes(RegridMethod method, const Mesh& source, const std::vector<Place>& places) {
  const SparseRows rows = weights_of(method, source, stations(places));
  std::vector<Index> sizes;
  for (Index row = 0; row < std::ssize(places); ++row) sizes.push_back(entries_in(rows, row));
  return sizes;
}

/// Each target is a weighted mean of centres that lie within `reach` radians of it.
void expect_interpolation(const Mesh& source, const Mesh& target, double reach) {
  const SparseRows rows = weights_of(bilinear, source, target);
  const std::vector<Place> from = centres_of(source);
  const std::vector<Place> to = centres_of(target);
  for (std::size_t row = 0; row < to.size() && !testing::Test::HasFailure(); ++row) {
    SCOPED_TRACE(testing::Message() << to[row].latitude << ", " << to[row].longitude);
    Vector mean;
    double sum = 0;
    for (Index k = rows.starts[row]; k < rows.starts[row + 1]; ++k) {
      const Vector centre = from[rows.sources[k]].direction();
      mean = mean + rows.values[k] * centre;
      sum += rows.values[k];
      EXPECT_LT(length(centre - to[row].direction()), reach);
      EXPECT_FALSE(std::ranges::binary_search(source.repeats, rows.sources[k]));
    }
    EXPECT_NEAR(sum, 1, 1e-14);
    EXPECT_LT(length(unit(mean) - to[row].direction()), 2 * place_tolerance);
  }
}

TEST(Bilinear, OnAxesCrossesTheSeamAndStopsAtTheOutermostCentres) {
  const Mesh source = mesh_on(even_intervals(-60, 60, 12), even_intervals(-180, 180, 36), false);
  const Mesh target =
      mesh_on({{-56, -55.00005, 7.5}, std::vector<double>(6)}, {{182.5, 355.00005}, std::vector<double>(4)});
  const SparseRows rows = weights_of(bilinear, source, target);
  EXPECT_EQ(rows.starts, (std::vector<Index>{0, 0, 0, 2, 3, 7, 9}));
  EXPECT_EQ(rows.sources, (std::vector<std::int32_t>{0, 420, 204, 6, 7, 426, 427, 210, 211}));
  EXPECT_EQ(rows.values, (std::vector{0.75, 0.25, 1.0, 0.5625, 0.1875, 0.1875, 0.0625, 0.75, 0.25}));
  const SparseRows at_stations = weights_of(bilinear, source, stations(centres_of(target)));
  EXPECT_TRUE(at_stations.sources == rows.sources && at_stations.values == rows.values);
  const Mesh region = mesh_on(even_intervals(0, 40, 4), even_intervals(-20, 20, 4));
  EXPECT_EQ(row_sizes(bilinear, region, {{20, 359}, {20, 16}, {20, 180}, {NAN, 0}}),
            (std::vector<Index>{4, 0, 0, 0}));
}

TEST(Bilinear, CrossesSeamsFoldsAndHalosInQuadrilaterals) {
  Chance chance(1);
  for (const bool has_halo : {false, true}) {
    const Mesh ocean = tripolar(60, 90, has_halo);
    expect_interpolation(ocean, stations(random_places(20000, -70, chance)), 0.12);
    expect_interpolation(ocean, mesh_on(even_intervals(55, 90, 70), even_intervals(0, 360, 360)), 0.12);
    EXPECT_EQ(row_sizes(bilinear, ocean, {{10.3, 73.1}, {80.3, 73.2}, {80.3, 253.2}, {-85, 0}}),
              (std::vector<Index>{4, 4, 4, 0}));
  }
}

TEST(Bilinear, LosesNoTargetInAGlobalMesh) {
  Chance chance(2);
  std::vector<Place> places = random_places(4000, -90, chance);
  append(places, centres_of(mesh_on(even_intervals(-92.5, 92.5, 37), even_intervals(-2.5, 357.5, 72))));
  for (const Mesh& source :
       {reduced(36, 0), rough_cube(18, 0, {0, 0, 1}, chance), rough_cube(18, 0.4, chance.direction(), chance),
        rotated_globe(36, 72, {0, 0, 1}), rotated_globe(36, 200, chance.direction())}) {
    expect_interpolation(source, stations(places), 0.25);
    expect_interpolation(without_corners(source), stations(places), 0.25);
  }
  expect_interpolation(stations(random_places(3000, -90, chance)), stations(places), 0.3);
  expect_interpolation(rough_cube(1, 0, chance.direction(), chance), stations(places), 2);
}

TEST(Bilinear, TrianglesHaveEmptyCircumcircles) {
  Chance chance(3);
  const std::vector<Place> centres = random_places(500, -90, chance);
  const SparseRows rows = weights_of(bilinear, stations(centres), stations(random_places(200, -90, chance)));
  for (Index row = 0; row < 200; ++row) {
    ASSERT_EQ(entries_in(rows, row), 3);
    const auto corner = [&](Index i) { return centres[rows.sources[rows.starts[row] + i]].direction(); };
    Vector normal = unit(cross(corner(1) - corner(0), corner(2) - corner(0)));
    normal = std::copysign(1.0, dot(normal, corner(0))) * normal;
    for (const Place centre : centres) EXPECT_LT(dot(normal, centre.direction() - corner(0)), 1e-12);
  }
}

TEST(Interpolation, OntoItsOwnCentresChangesNothing) {
  Chance chance(4);
  for (int seed = 0; seed < 4 * mesh_kinds; ++seed) {
    const Mesh mesh = random_mesh(seed % mesh_kinds, chance);
    for (const RegridMethod method : {bilinear, nearest}) {
      const SparseRows rows = weights_of(method, mesh, mesh);
      ASSERT_EQ(std::ssize(rows.sources), mesh.size());
      for (Index cell = 0; cell < mesh.size(); ++cell) EXPECT_EQ(rows.sources[cell], cell);
    }
  }
}

TEST(Interpolation, IsMissingInHolesAndBeyondTheSource) {
  std::vector<std::vector<Place>> cells;
  for (const auto [north, east] :
       centres_of(mesh_on(even_intervals(-20, 20, 40), even_intervals(-20, 20, 40)))) {
    if (std::abs(north) > 5 || std::abs(east) > 5)
      cells.push_back({{north - 0.5, east - 0.5},
                       {north - 0.5, east + 0.5},
                       {north + 0.5, east + 0.5},
                       {north + 0.5, east - 0.5}});
  }
  const std::vector<Place> places = {{10.2, 10.1}, {0.2, 0.1},  {0.4, 4.5}, {0.4, 5.3},
                                     {0.4, 19.8},  {0.4, 20.2}, {0, 180}};
  for (const Mesh& source : {mesh_of_polygons(cells), without_corners(mesh_of_polygons(cells))}) {
    EXPECT_EQ(row_sizes(bilinear, source, places), (std::vector<Index>{3, 0, 0, 0, 0, 0, 0}));
    EXPECT_EQ(row_sizes(nearest, source, places), (std::vector<Index>{1, 0, 0, 1, 1, 0, 0}));
  }
  const Mesh region = mesh_on(even_intervals(-20, 20, 40), even_intervals(5, 20, 15));
  EXPECT_EQ(row_sizes(nearest, region, places), (std::vector<Index>{1, 0, 0, 1, 1, 0, 0}));
  EXPECT_EQ(row_sizes(bilinear, stations({{10.2, 10.1}}), places), (std::vector<Index>{1, 0, 0, 0, 0, 0, 0}));
}

TEST(Interpolation, CentresThatCoincideCountAsTheFirst) {
  std::vector<Place> centres = centres_of(globe(10));
  centres.resize(200000, {0, 0});
  expect_interpolation(stations(centres), globe(4), 0.3);
  EXPECT_EQ(weights_of(nearest, stations(centres), stations({{1, 1}})).sources,
            std::vector<std::int32_t>{648});
}

TEST(Nearest, IsByGreatCircle) {
  Chance chance(5);
  const std::vector<Place> places = random_places(300, -90, chance);
  for (int seed = 0; seed < 12 * mesh_kinds; ++seed) {
    const Mesh source = random_mesh(seed % mesh_kinds, chance);
    const SparseRows rows = weights_of(nearest, source, stations(places));
    ASSERT_EQ(rows.sources.size(), places.size()) << seed;
    std::vector<Vector> centres;
    for (const Place centre : centres_of(source)) centres.push_back(centre.direction());
    for (std::size_t row = 0; row < places.size(); ++row) {
      const auto distance = [place = places[row].direction()](Vector centre) {
        return length(centre - place);
      };
      ASSERT_NEAR(distance(centres[rows.sources[row]]), distance(std::ranges::min(centres, {}, distance)),
                  1e-11)
          << seed;
    }
  }
}

TEST(Nearest, ATieGoesToTheLowerCell) {
  const Mesh places = stations({{0, 0}, {0, 30}});
  for (const Mesh& source : {globe(30), without_corners(globe(30))})
    EXPECT_EQ(weights_of(nearest, source, places).sources, (std::vector<std::int32_t>{24, 24}));
}

}  // namespace
}  // namespace eofkit::regrid::test
