#include "load/plan/banding.hpp"

namespace eofkit::plan {
namespace {

/// With this many slices of a band, ranks have about as many valid points as each other.
constexpr Index slices_per_rank = 32;
constexpr Index smallest_slice = 64;

}  // namespace

Banding::Banding(const Tiling& tiling, int ranks, Index rows)
    : tiling_(tiling), bricks_(tiling.brick_grids().front()), ranks_(ranks) {
  require(tiling.brick_grids().size() == 1, "one grid of bricks");
  for (Index brick = 0; brick < bricks_.count(); ++brick)
    largest_brick_ = std::max(largest_brick_, volume(bricks_.box(brick)));
  width_ = std::clamp<Index>(rows * ranks / largest_brick_, 1, bricks_.count());
  while (width_ > 1 && band_rows() > rows) width_ -= ceil_div(width_, 64);
}

Index Banding::slices() const {
  if (ranks_ == 1) return 1;
  return std::clamp<Index>(largest_brick_ / smallest_slice, 1, ceil_div(slices_per_rank * ranks_, width_));
}

Index Banding::band_rows() const {
  // A band can start and end within a round of the deal.
  const Index dealt = width_ * slices();
  return std::min(dealt, ceil_div(dealt, ranks_) + (dealt % ranks_ == 0 ? 0 : 1)) *
         ceil_div(largest_brick_, slices());
}

Index Banding::most_rows() const {
  return ceil_div(bricks_.count() * slices(), ranks_) * ceil_div(largest_brick_, slices());
}

std::vector<Index> Banding::points_of(int rank) const {
  const Box grid = whole(tiling_.source().grid);
  const Ownership owners = ownership();
  std::vector<Index> points;
  points.reserve(most_rows());
  for (Index round = 0; owners.dealt_brick(rank, round) < bricks_.count() * slices(); ++round) {
    const Index slice = owners.dealt_brick(rank, round);
    const Box box = bricks_.box(slice / slices());
    const Range own = even_share(volume(box), slices(), slice % slices());
    const Index run = run_length(grid, box);
    for (Index at = own.begin; at < own.end; ++at)
      points.push_back(at == own.begin || at % run == 0 ? position_in(grid, box, at) : points.back() + 1);
  }
  if (!std::ranges::is_sorted(points)) std::ranges::sort(points);
  return points;
}

std::vector<TileId> Banding::tiles_read_by(Index band, int rank) const {
  const Range bricks = bricks_of(band);
  const Index slabs = std::ssize(tiling_.slabs());
  std::vector<TileId> tiles;
  if (slabs == 1 && slices() == 1) {
    for (Index round = bricks.begin / ranks_; round * ranks_ < bricks.end; ++round) {
      if (const Index brick = ownership().dealt_brick(rank, round); bricks.contains(brick))
        tiles.push_back({0, brick});
    }
    return tiles;
  }
  const Range share = even_share(slabs * bricks.size(), ranks_, rank);
  for (Index tile = share.begin; tile < share.end; ++tile)
    tiles.push_back({tile / bricks.size(), bricks.begin + tile % bricks.size()});
  return tiles;
}

}  // namespace eofkit::plan
