#include "core/box.hpp"

#include <gtest/gtest.h>

namespace eofkit {
namespace {

TEST(EvenShare, CoversTheTotalInNearlyEqualParts) {
  EXPECT_EQ(even_share(10, 3, 0), (Range{0, 4}));
  EXPECT_EQ(even_share(10, 3, 2), (Range{7, 10}));
  EXPECT_TRUE(even_share(2, 5, 4).empty());
  EXPECT_EQ(even_share(Index{1} << 60, 50000, 49999).end, Index{1} << 60);
}

TEST(Box, PositionsAndRunsFollowRowMajorOrder) {
  const Box outer = whole({4, 5, 6});
  EXPECT_EQ(position_in(outer, {{1, 3}, {2, 4}, {3, 6}}, 7), (2 * 5 + 2) * 6 + 4);
  EXPECT_EQ(run_length(outer, {{1, 3}, {2, 4}, {3, 6}}), 3);
  EXPECT_EQ(run_length(outer, {{1, 3}, {2, 4}, {0, 6}}), 12);
  EXPECT_EQ(run_length({}, {}), 1);
}

TEST(Box, SizesThatDoNotFitAreRefused) {
  EXPECT_THROW((void)volume(Shape{Index{1} << 32, Index{1} << 32}), Error);
  EXPECT_THROW((void)narrow<int>(Index{1} << 31), Error);
}

TEST(BlockGrid, BlocksAreWholeUnitsWithinTheBudget) {
  EXPECT_EQ(BlockGrid::of_size({10, 100, 50}, {1, 8, 16}, 2000).block(), (Shape{1, 40, 50}));
  EXPECT_EQ(BlockGrid::of_size({10, 100, 50}, {2, 8, 16}, 10).block(), (Shape{2, 8, 16}));
}

TEST(BlockGrid, FindsTheBlocksOfAnElementAndOfARegion) {
  const BlockGrid blocks({10, 10}, {4, 3});
  EXPECT_EQ(blocks.count(), 12);
  EXPECT_EQ(blocks.box(11), (Box{{8, 10}, {9, 10}}));
  EXPECT_EQ(blocks.block_at(57), 6);
  EXPECT_EQ(blocks.blocks_in({{3, 5}, {5, 7}}), (std::vector<Index>{1, 2, 5, 6}));
}

}  // namespace
}  // namespace eofkit
