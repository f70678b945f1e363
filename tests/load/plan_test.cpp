#include <set>

#include <gtest/gtest.h>

#include "load/plan/banding.hpp"
#include "load/plan/schedule.hpp"
#include "support/dice.hpp"

namespace eofkit::plan {
namespace {

SourceLayout random_layout(Dice& dice) {
  SourceLayout source{.grid = {dice.roll(4), dice.roll(20), dice.roll(30)}, .sample_axis = dice.roll(4) - 1};
  for (Index files = dice.roll(5); files > 0; --files) {
    FileLayout file{.steps = dice.roll(40)};
    if (dice.roll(3) > 1)
      file.chunk = with({dice.roll(3), dice.roll(25), dice.roll(35)}, source.sample_axis, dice.roll(12));
    source.files.insert(source.files.end(), dice.roll(2), file);
  }
  return source;
}

/// Whether the tile's edges are chunk edges in every file that it touches.
bool is_whole_chunks(const SourceLayout& source, const Tile& tile) {
  Index first = 0;
  for (const FileLayout& file : source.files) {
    const Range steps = intersect({tile.columns.begin - first, tile.columns.end - first}, {0, file.steps});
    first += file.steps;
    if (steps.empty() || file.chunk.empty()) continue;
    const Box box = with(tile.brick, source.sample_axis, steps);
    const Shape shape = with(source.grid, source.sample_axis, file.steps);
    for (std::size_t d = 0; d < box.size(); ++d) {
      if (box[d].begin % file.chunk[d] != 0 || (box[d].end % file.chunk[d] != 0 && box[d].end != shape[d]))
        return false;
    }
  }
  return true;
}

/// Follows the whole plan, and checks that each value is read once and that each point has one owner.
void check_plan(const Tiling& tiling, const Ownership& ownership) {
  const SourceLayout& source = tiling.source();
  const Box grid = whole(source.grid);
  std::vector<int> reads(volume(grid) * source.columns());
  std::vector<std::set<int>> owners(volume(grid));
  for (int rank = 0; rank < ownership.ranks(); ++rank) {
    for (const TileId id : tiles_read_by(tiling, ownership, rank)) {
      const Tile tile = tiling.tile(id);
      ASSERT_TRUE(is_whole_chunks(source, tile));
      for (const auto& [owner, positions] : ownership.shares(grid, tile.brick, id.brick)) {
        for (Index position = positions.begin; position < positions.end; ++position) {
          const Index point = position_in(grid, tile.brick, position);
          owners[point].insert(owner);
          for (Index t = tile.columns.begin; t < tile.columns.end; ++t) ++reads[point * source.columns() + t];
        }
      }
    }
  }
  EXPECT_EQ(std::ranges::count(reads, 1), std::ssize(reads));
  for (const std::set<int>& found : owners)
    ASSERT_TRUE(found.size() == 1 && *found.begin() >= 0 && *found.begin() < ownership.ranks());
}

TEST(Plan, ReadsEveryChunkOnceAndGivesEachPointOneOwner) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const auto ranks = static_cast<int>(dice.roll(9));
    const Tiling tiling(random_layout(dice), ranks);
    const Index points = volume(tiling.source().grid);
    std::vector<Index> valid(ceil_div(points, 3));
    for (Index& count : valid) count = dice.roll(4) - 1;
    check_plan(tiling, Ownership::balanced(ranks, points, valid, 3));
    if (tiling.brick_grids().size() == 1) check_plan(tiling, Ownership::dealt(ranks));
  }
}

TEST(Plan, BandsCoverEveryTileOnceWithinTheRowsThatTheyPromise) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const auto ranks = static_cast<int>(dice.roll(9));
    const Tiling tiling(random_layout(dice), ranks);
    if (tiling.brick_grids().size() > 1) continue;
    const Box grid = whole(tiling.source().grid);
    const Index room = dice.roll(600);
    const Banding banding(tiling, ranks, room);
    EXPECT_LE(banding.band_rows(), std::max(room, Banding(tiling, ranks, 0).band_rows()));

    std::multiset<std::pair<Index, Index>> tiles;
    std::vector<std::set<Index>> points(ranks);
    for (Index band = 0; band < banding.count(); ++band) {
      std::vector<Index> rows(ranks);
      for (const Index brick : offsets_of(banding.bricks_of(band))) {
        const Box box = tiling.bricks_of(0).box(brick);
        for (const auto& [rank, positions] : banding.ownership().shares(grid, box, brick)) {
          rows[rank] += positions.size();
          for (const Index position : offsets_of(positions))
            points[rank].insert(position_in(grid, box, position));
        }
      }
      EXPECT_LE(std::ranges::max(rows), banding.band_rows());
      for (int rank = 0; rank < ranks; ++rank) {
        for (const TileId tile : banding.tiles_read_by(band, rank)) {
          EXPECT_TRUE(banding.bricks_of(band).contains(tile.brick));
          tiles.emplace(tile.slab, tile.brick);
        }
      }
    }
    EXPECT_EQ(std::ssize(tiles), tiling.tile_count());
    EXPECT_EQ(std::adjacent_find(tiles.begin(), tiles.end()), tiles.end());
    for (int rank = 0; rank < ranks; ++rank) {
      EXPECT_TRUE(std::ranges::equal(points[rank], banding.points_of(rank)));
      EXPECT_LE(std::ssize(points[rank]), banding.most_rows());
    }
  }
}

TEST(Plan, BalancesValidPointsAndNotGridPoints) {
  std::vector<Index> valid(100);
  std::fill(valid.begin() + 70, valid.end(), 10);
  const std::vector<Share> shares =
      Ownership::balanced(3, 1000, valid, 10).shares(whole({1000}), whole({1000}), 0);
  ASSERT_EQ(shares.size(), 3);
  EXPECT_EQ(shares[0].positions, (Range{0, 800}));
  EXPECT_EQ(shares[1].positions, (Range{800, 900}));
}

TEST(Plan, ChunksOfWholeSeriesAreDealtAndNotProbed) {
  const Tiling by_series({.grid = {720, 1440}, .files = {{5000, {5000, 16, 16}}}}, 8);
  const Tiling by_step({.grid = {720, 1440}, .files = {{5000, {1, 720, 1440}}}}, 8);
  EXPECT_TRUE(Ownership::should_deal(by_series, 8));
  EXPECT_FALSE(Ownership::should_deal(by_step, 8));
}

TEST(Plan, FiftyThousandRanksEachOpenFewFilesAndHoldSmallTiles) {
  constexpr int ranks = 50'000;
  const SourceLayout source{.grid = {40, 360, 720},
                            .files = std::vector<FileLayout>(5000, {10, {1, 1, 360, 720}})};
  const Tiling tiling(source, ranks);
  const Ownership ownership =
      Ownership::balanced(ranks, volume(source.grid), std::vector<Index>(volume(source.grid) / 8, 8), 8);
  EXPECT_LE(tiling.largest_tile_bytes(), 16 * mebibyte);
  for (const int rank : {0, 777, ranks - 1}) {
    const std::vector<TileId> tiles = tiles_read_by(tiling, ownership, rank);
    ASSERT_FALSE(tiles.empty());
    EXPECT_LE(tiling.tile(tiles.back()).columns.end - tiling.tile(tiles.front()).columns.begin, 40);
  }
}

TEST(Plan, ThePublishedMatricesAreDealtEvenly) {
  for (const auto& [rows, columns] : {std::pair<Index, Index>(6'349'676, 46'715), {26'542'080, 81'600}}) {
    for (const int ranks : {3200, 16'000, 51'200}) {
      const Tiling tiling({.grid = {rows}, .sample_axis = 1, .value_size = 8, .files = {{columns, {}}}},
                          ranks);
      ASSERT_TRUE(Ownership::should_deal(tiling, ranks));
      for (int rank = 0; rank < ranks; rank += ranks / 40 - 1) {
        Index own = 0;
        for (const TileId id : tiles_read_by(tiling, Ownership::dealt(ranks), rank))
          own += volume(tiling.tile(id).brick);
        EXPECT_NEAR(real(own) * ranks / real(rows), 1, 0.05);
      }
    }
  }
}

TEST(Plan, TilesOfATerabyteMatrixAreFarBelowTheLimitOfOneMpiCall) {
  const Tiling tiling({.grid = {6'349'676}, .sample_axis = 1, .value_size = 8, .files = {{46'715, {}}}}, 2);
  EXPECT_LE(tiling.largest_tile_bytes(), 16 * mebibyte);
  EXPECT_EQ(tiling.slabs().size(), 1);
}

}  // namespace
}  // namespace eofkit::plan
