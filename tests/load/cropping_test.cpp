#include "load/plan/cropping.hpp"

#include <gtest/gtest.h>

namespace eofkit::plan {
namespace {

/// Two files of 12 steps on a grid of 200 × 400, in chunks of 4 × 100 × 200.
SourceLayout two_chunked_files() {
  const FileLayout file = {12, {4, 100, 200}, offsets_of({0, 12})};
  return {.grid = {200, 400}, .files = {file, file}};
}

Index same_index(Index /*axis*/, Index entry) { return entry; }

TEST(Cropping, AStretchStaysInOneFileAndPassesOverNoChunk) {
  const Cropping cropping(two_chunked_files(), {200, 400}, same_index);
  const std::vector<Index> columns = {0, 3, 8, 11, 12, 14, 13};
  EXPECT_EQ(cropping.stretches(columns), (std::vector<Range>{{0, 2}, {2, 4}, {4, 6}, {6, 7}}));
}

TEST(Cropping, BlocksEndAtChunksAndAtTheSeam) {
  // Every other column from 380 on, across the seam, of the rows from 90.
  const Cropping cropping(two_chunked_files(), {20, 20}, [](Index axis, Index entry) {
    return axis == 0 ? 90 + entry : (380 + 2 * entry) % 400;
  });
  const Cuts blocks = cropping.blocks(whole(cropping.grid()));
  ASSERT_EQ(blocks.count(), 4);
  const Box hull = cropping.hull(blocks.box(3));
  EXPECT_EQ(hull, (Box{{100, 110}, {0, 19}}));
  const Offsets offsets = cropping.offsets(blocks.box(3), hull);
  EXPECT_EQ(offsets[0], offsets_of({0, 10}, 19));
  EXPECT_EQ(offsets[1], offsets_of({0, 10}, 2));
}

TEST(Cropping, TheBricksOfAReductionDoNotGrow) {
  const SourceLayout reduced = {
      .grid = {50, 50}, .files = {{6, {6, 5, 50}, std::vector<Index>(6)}}, .has_fixed_bricks = true};
  const Cropping cropping(reduced, {50, 50}, same_index);
  EXPECT_EQ(cropping.blocks(whole(cropping.grid())).largest(), (Shape{5, 50}));
  EXPECT_EQ(cropping.stretches(offsets_of({0, 6})).size(), 1U);
  EXPECT_EQ(cropping.tile_size(), 6 * 5 * 50);
}

}  // namespace
}  // namespace eofkit::plan
