// Masks, packing and cell sizes.

#include <cmath>

#include <gtest/gtest.h>

#include "cf/cell_geometry.hpp"
#include "cf/encoding.hpp"

namespace eofkit::cf {
namespace {

using Numbers = std::vector<double>;
constexpr double gap = -0.125;  // Stands for NaN, which cannot be compared.

Numbers masked(ValueType type, const std::vector<Attribute>& attributes, std::vector<float> stored) {
  Variable variable{.type = type, .dimensions = {"x"}};
  for (const Attribute& attribute : attributes) variable.attributes.set(attribute);
  mask(encoding_of(variable), std::span(stored));
  Numbers result;
  result.reserve(stored.size());
  for (const float number : stored) result.push_back(std::isnan(number) ? gap : number);
  return result;
}

TEST(Encoding, MasksMarkersInfinitiesAndTheDefaultFill) {
  EXPECT_EQ(masked(ValueType::float32, {{"missing_value", ValueType::float64, "", {-99.9, 7, 8}}},
                   {1, -99.9F, 7, 8, INFINITY, 9.96921e36F}),
            (Numbers{1, gap, gap, gap, gap, gap}));
  EXPECT_EQ(masked(ValueType::int16, {}, {-32767, -32768}), (Numbers{gap, -32768}));
  EXPECT_EQ(masked(ValueType::int8, {}, {-127}), (Numbers{-127}));
}

TEST(Encoding, AValueAtTheEdgeOfADoubleRangeIsValid) {
  EXPECT_EQ(
      masked(ValueType::float32, {{"valid_range", ValueType::float64, "", {-1.7, 45}}}, {-1.7F, -2, 45, 46}),
      (Numbers{-1.7F, gap, 45, gap}));
}

TEST(Encoding, ARangeOnPackedIntegersFollowsItsOwnType) {
  const Attribute scale = {"scale_factor", ValueType::float32, "", {0.5}};
  EXPECT_EQ(masked(ValueType::int16, {scale, {"valid_max", ValueType::int16, "", {10}}}, {10, 11}),
            (Numbers{10, gap}));
  EXPECT_EQ(masked(ValueType::int16, {scale, {"valid_max", ValueType::float32, "", {10}}}, {20, 21}),
            (Numbers{20, gap}));
  EXPECT_EQ(masked(ValueType::int16,
                   {{"scale_factor", ValueType::float32, "", {0.01}},
                    {"valid_range", ValueType::float32, "", {0, 12000}}},
                   {12000, 12001}),
            (Numbers{12000, gap}));
}

TEST(Encoding, UnsignedAppliesToValuesAndMarkers) {
  EXPECT_EQ(masked(ValueType::int8,
                   {{"_Unsigned", ValueType::character, "true"}, {"_FillValue", ValueType::int8, "", {-1}}},
                   {5, -2, -1}),
            (Numbers{5, 254, gap}));
  EXPECT_EQ(masked(ValueType::uint16, {{"_Unsigned", ValueType::character, "false"}}, {5, 65534, 65535}),
            (Numbers{5, -2, gap}));
  EXPECT_EQ(masked(ValueType::uint16, {{"_Unsigned", ValueType::character, "true"}}, {65534, 65535}),
            (Numbers{65534, gap}));
}

TEST(CellSizes, VerticalEdgesAreMirroredAndClippedAtZero) {
  EXPECT_EQ(cell_sizes(Role::vertical, Numbers{0, 10, 30}, {}).sizes, (Numbers{5, 15, 20}));
  EXPECT_EQ(cell_sizes(Role::vertical, Numbers{-30, -10, -2}, {}).sizes, (Numbers{20, 14, 6}));
  EXPECT_EQ(cell_sizes(Role::vertical, Numbers{850, 1000, 500}, {}).sizes, (Numbers{250, 150, 350}));
}

TEST(CellSizes, BandsOfLatitudeStopAtThePoles) {
  const Numbers sizes = cell_sizes(Role::latitude, Numbers{90, 30, -30, -90}, {}).sizes;
  EXPECT_NEAR(sizes[0], 1 - std::sqrt(0.75), 1e-15);
  EXPECT_NEAR(sizes[0] + sizes[1] + sizes[2] + sizes[3], 2, 1e-15);
  EXPECT_GE(cos_latitude(90.00001), 0);
}

TEST(CellSizes, ABoxAcrossGreenwichHasNoWideCell) {
  const Numbers tens(5, 10.0);
  EXPECT_EQ(cell_sizes(Role::longitude, Numbers{340, 350, 0, 10, 20}, {}).sizes, tens);
  EXPECT_EQ(cell_sizes(Role::longitude, Numbers{0, 10, 20, 340, 350}, {}).sizes, tens);
  EXPECT_EQ(cell_sizes(Role::longitude, Numbers{0, 10}, Numbers{355, 5, 5, 15}).sizes, (Numbers{10, 10}));
}

TEST(CellSizes, BoundsInOtherUnitsAreIgnored) {
  const CellSizes cells = cell_sizes(Role::vertical, Numbers{500, 1500}, Numbers{0, 10, 10, 20});
  EXPECT_EQ(cells.source, CellSizes::Source::midpoints_despite_bounds);
  EXPECT_EQ(cells.sizes, (Numbers{1000, 1000}));
}

}  // namespace
}  // namespace eofkit::cf
