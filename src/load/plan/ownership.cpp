#include "load/plan/ownership.hpp"

#include <cmath>
#include <numeric>

#include "core/random.hpp"

namespace eofkit::plan {
namespace {

constexpr Index enough_layers_to_probe = 32;

/// Each round of the deal starts at a random rank, so that no rank gets one meridian over and over.
Index first_dealt(Index round, int ranks) {
  return static_cast<Index>(RandomSequence(0).bits(round) % ranks);
}

}  // namespace

Ownership Ownership::dealt(int ranks, Index slices) {
  Ownership ownership;
  ownership.slices_ = slices;
  ownership.ranks_ = ranks;
  return ownership;
}

Ownership Ownership::balanced(int ranks, Index points, std::span<const Index> valid, Index bin_size) {
  const Index total = std::reduce(valid.begin(), valid.end());
  Ownership ownership;
  ownership.ranks_ = ranks;
  ownership.boundaries_ = {0};
  Index bin = 0;
  Index before = 0;  // Valid points in earlier bins.
  for (int rank = 1; rank < ranks; ++rank) {
    if (total == 0) {
      ownership.boundaries_.push_back(even_share(points, ranks, rank).begin);
      continue;
    }
    const Index target = even_share(total, ranks, rank).begin;
    for (; bin < std::ssize(valid) && before + valid[bin] <= target; ++bin) before += valid[bin];
    const double fraction = bin < std::ssize(valid) ? real(target - before) / real(valid[bin]) : 0;
    ownership.boundaries_.push_back(
        std::min<Index>(points, bin * bin_size + std::llround(fraction * real(bin_size))));
  }
  ownership.boundaries_.push_back(points);
  return ownership;
}

bool Ownership::should_deal(const Tiling& tiling, int ranks) {
  constexpr Index enough_bricks_per_rank = 32;
  if (ranks == 1) return true;
  if (tiling.brick_grids().size() > 1) return false;
  const SourceLayout& source = tiling.source();
  const bool plain_series = source.points_per_line() == 1 && source.files.front().chunk.empty();
  return plain_series || (tiling.layers() < enough_layers_to_probe &&
                          tiling.brick_grids().front().count() >= enough_bricks_per_rank * ranks);
}

bool Ownership::should_probe(const Tiling& tiling) {
  return tiling.layers() >= enough_layers_to_probe || tiling.bytes() > real(32 * mebibyte);
}

Index Ownership::dealt_brick(int rank, Index round) const {
  return round * ranks_ + (rank + ranks_ - first_dealt(round, ranks_)) % ranks_;
}

Index Ownership::widest_range() const {
  Index widest = 0;
  for (std::size_t i = 1; i < boundaries_.size(); ++i)
    widest = std::max(widest, boundaries_[i] - boundaries_[i - 1]);
  return widest;
}

std::vector<Share> Ownership::shares(const Box& grid, const Box& box, Index brick) const {
  const Index count = volume(box);
  std::vector<Share> result;
  if (is_dealt()) {
    for (Index slice = 0; slice < std::clamp<Index>(count, 1, slices_); ++slice) {
      const Index number = brick * slices_ + slice;
      result.push_back({static_cast<int>((first_dealt(number / ranks_, ranks_) + number) % ranks_),
                        even_share(count, slices_, slice)});
    }
    return result;
  }
  // A point's number in the grid rises with its position in the brick, so each rank's part is one range.
  for (Index begin = 0; begin < count; begin = result.back().positions.end) {
    const auto next = std::ranges::upper_bound(boundaries_, position_in(grid, box, begin));
    Range search = {begin + 1, count};
    while (!search.empty()) {
      const Index middle = std::midpoint(search.begin, search.end);
      search = position_in(grid, box, middle) < *next ? Range{middle + 1, search.end}
                                                      : Range{search.begin, middle};
    }
    result.push_back({static_cast<int>(next - boundaries_.begin()) - 1, {begin, search.begin}});
  }
  return result;
}

}  // namespace eofkit::plan
