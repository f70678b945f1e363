#include "regrid/points/point_tree.hpp"

#include <cmath>

#include <gtest/gtest.h>

namespace eofkit::regrid {
namespace {

/// A global grid with both poles, so that many distances are equal.
std::vector<Location> globe() {
  std::vector<Location> points;
  for (int latitude = -90; latitude <= 90; latitude += 10) {
    for (int longitude = 0; longitude < 360; longitude += 10)
      points.push_back(Location::at(latitude, longitude, std::ssize(points)));
  }
  return points;
}

std::vector<Index> places_near(const PointTree& tree, cf::Vector centre, Range ranks) {
  std::vector<Index> places;
  for (const Location* point : tree.nearest(centre, ranks)) places.push_back(point->place);
  return places;
}

TEST(PointTree, AgreesWithASortWhateverTheOrderAndTheLeaves) {
  std::vector<Location> points = globe();
  const PointTree forward(points, 9999);
  const PointTree backward({points.rbegin(), points.rend()}, 1);
  for (const cf::Vector centre :
       {cf::Vector::at(90, 7), cf::Vector::at(0, 355), cf::Vector::at(-33.3, 151.2)}) {
    std::ranges::sort(points, {}, [&](const Location& point) {
      return std::pair(std::round(1e9 * chord(centre, point.direction)), point.place);
    });
    for (const Range ranks : {Range{0, 1}, Range{1, 40}, Range{40, 9999}}) {
      std::vector<Index> expected;
      for (Index i = ranks.begin; i < std::min(ranks.end, std::ssize(points)); ++i)
        expected.push_back(points[i].place);
      EXPECT_EQ(places_near(forward, centre, ranks), expected);
      EXPECT_EQ(places_near(backward, centre, ranks), expected);
    }
  }
}

TEST(PointTree, LeavesOutPointsWithoutAPlace) {
  const PointTree tree({Location::at(NAN, 0, 0), Location::at(1e20, 0, 1), Location::at(50, NAN, 2)}, 1);
  EXPECT_TRUE(tree.nearest(cf::Vector::at(0, 0), {0, 5}).empty());
}

}  // namespace
}  // namespace eofkit::regrid
