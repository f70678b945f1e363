#include "load/plan/schedule.hpp"

#include <cmath>
#include <numbers>

namespace eofkit::plan {
namespace {

/// A sequence in [0, 1) that starts at one half, and of which every stretch is spread evenly.
double spread(Index i) { return std::fmod(0.5 + real(i) * (std::numbers::phi - 1), 1.0); }

/// Some bricks among which are all that a rank has points in.
std::vector<Index> candidate_bricks(const Bricks& bricks, const Ownership& ownership, int rank) {
  if (!ownership.is_dealt()) return offsets_of({0, bricks.count()});
  std::vector<Index> own;
  for (Index round = 0; ownership.dealt_brick(rank, round) < bricks.count(); ++round)
    own.push_back(ownership.dealt_brick(rank, round));
  return own;
}

/// The owners of a brick take turns at it, in proportion to their shares.
std::vector<TileId> tiles_of_own_bricks(const Tiling& tiling, const Ownership& ownership, int rank) {
  struct OwnBrick {
    Index number;
    Index points;
    Range positions;
  };
  const Box grid = whole(tiling.source().grid);
  std::vector<std::vector<OwnBrick>> own;
  for (const Bricks& bricks : tiling.brick_grids()) {
    own.emplace_back();
    for (const Index brick : candidate_bricks(bricks, ownership, rank)) {
      const std::vector<Share> shares = ownership.shares(grid, bricks.box(brick), brick);
      const auto mine = std::ranges::find(shares, rank, &Share::rank);
      if (mine != shares.end()) own.back().push_back({brick, shares.back().positions.end, mine->positions});
    }
  }
  std::vector<TileId> tiles;
  for (Index slab = 0; slab < std::ssize(tiling.slabs()); ++slab) {
    for (const OwnBrick& brick : own[tiling.slabs()[slab].bricks]) {
      const auto turn = static_cast<Index>(spread(slab + brick.number) * real(brick.points));
      if (brick.positions.contains(turn)) tiles.push_back({slab, brick.number});
    }
  }
  return tiles;
}

/// Within a slab each rank starts at another brick, so that they do not all send to the same owner at once.
std::vector<TileId> tiles_of_own_time(const Tiling& tiling, int ranks, int rank) {
  const Range share = even_share(tiling.tile_count(), ranks, rank);
  std::vector<TileId> tiles;
  Index first = 0;
  for (Index slab = 0; slab < std::ssize(tiling.slabs()) && first < share.end; ++slab) {
    const Index bricks = tiling.bricks_of(slab).count();
    const Range own = intersect(share, {first, first + bricks});
    for (Index i = 0; i < own.size(); ++i) {
      tiles.push_back({slab, own.begin - first + (i + own.size() * rank / ranks) % own.size()});
    }
    first += bricks;
  }
  return tiles;
}

}  // namespace

Ownership dealt_in_slices(const Tiling& tiling, int ranks) {
  constexpr Index slices_per_rank = 32;
  return Ownership::dealt(ranks, ceil_div(slices_per_rank * ranks, tiling.bricks_of(0).count()));
}

bool owners_read(const Tiling& tiling, const Ownership& ownership) {
  constexpr double bytes_worth_an_open = 8 * mebibyte;
  const SourceLayout& source = tiling.source();
  const double ranks = ownership.ranks();
  const double points = real(volume(source.grid));
  const double bytes_per_open = tiling.bytes() / ranks / real(std::ssize(source.files));
  if (source.files.size() > 1 && bytes_per_open < bytes_worth_an_open) return false;
  // A brick that is dealt in slices has no one owner.
  if (ownership.is_dealt()) return ownership.shares(whole(source.grid), whole(source.grid), 0).size() == 1;
  const bool reading_is_even = real(ownership.widest_range()) <= 1.25 * points / ranks;
  return reading_is_even && std::ranges::all_of(tiling.brick_grids(), [&](const Bricks& bricks) {
           return real(bricks.count()) >= 2 * ranks;
         });
}

std::vector<TileId> tiles_read_by(const Tiling& tiling, const Ownership& ownership, int rank) {
  return owners_read(tiling, ownership) ? tiles_of_own_bricks(tiling, ownership, rank)
                                        : tiles_of_own_time(tiling, ownership.ranks(), rank);
}

Index probe_count(const Tiling& tiling) {
  const Index layers = tiling.layers();
  return layers < 8 ? 1 : layers < 200 ? 2 : layers < 1000 ? 3 : 4;
}

Index probed_column(const Tiling& tiling, Index probe) {
  return static_cast<Index>(spread(probe) * real(tiling.slabs().back().columns.end));
}

}  // namespace eofkit::plan
