#include "load/read/probe.hpp"

#include <array>

#include "core/random.hpp"
#include "load/plan/schedule.hpp"
#include "load/read/read_ahead.hpp"

namespace eofkit::load {
namespace {

/// Collective. The valid points in each bin of the grid, in whichever of the probed layers has most there.
template <class Value>
std::vector<Index> count_valid(const parallel::Communicator& comm, const plan::Tiling& tiling,
                               TileSource<Value>& reader, Range probes, Index bin_size) {
  const Box grid = whole(tiling.source().grid);
  const Index bins = ceil_div(volume(grid), bin_size);
  std::vector<Index> counts(probes.size() * bins);
  comm.agree([&] {
    std::vector<std::pair<Index, plan::Tile>> tiles;  // With their probes.
    Index turn = 0;
    for (Index probe = 0; probe < probes.size(); ++probe) {
      const Index column = plan::probed_column(tiling, probes.begin + probe);
      const plan::Bricks& bricks = tiling.bricks_of(tiling.slab_at(column));
      for (Index brick = 0; brick < bricks.count(); ++brick) {
        if (turn++ % comm.size() == comm.rank())
          tiles.emplace_back(probe, plan::Tile{tiling.layer_at(column), bricks.box(brick)});
      }
    }
    ReadAhead ahead(std::ssize(tiles),
                    [&](Index i, int /*worker*/) { return reader.expect(tiles[i].second); });
    Index reads = 0;
    for (const auto& [probe, tile] : tiles) {
      ahead.reach(reads++);
      const Piece<Value> piece = reader.read(tile);
      const Index run = run_length(grid, piece.brick);
      for (Index start = 0; start < piece.positions.end; start += run) {
        const Index first_point = position_in(grid, piece.brick, start);
        for (Index i = 0; i < run; ++i)
          counts[probe * bins + (first_point + i) / bin_size] += piece.has_value(start + i) ? 1 : 0;
      }
    }
  });
  comm.all_reduce(counts, parallel::Reduce::sum);
  for (Index i = bins; i < std::ssize(counts); ++i) counts[i % bins] = std::max(counts[i % bins], counts[i]);
  counts.resize(bins);
  return counts;
}

}  // namespace

template <class Value>
plan::Ownership choose_owners(const parallel::Communicator& comm, const plan::Tiling& tiling,
                              TileSource<Value>& reader) {
  if (plan::Ownership::should_deal(tiling, comm.size())) return plan::Ownership::dealt(comm.size());
  const Box grid = whole(tiling.source().grid);
  const Index bin_size = ceil_div(volume(grid), bin_count(comm.size()));
  std::vector<Index> valid(ceil_div(volume(grid), bin_size));
  if (plan::Ownership::should_probe(tiling)) {
    const Index count = plan::probe_count(tiling);
    const Index most =
        std::min(4 * count, tiling.layers());  // More layers are tried only while all are empty.
    for (Index first = 0; first < most && std::ranges::max(valid) == 0; first += count)
      valid = count_valid(comm, tiling, reader, {first, first + count}, bin_size);
  } else {
    tiling.source().points.for_each_in(grid, [&](Index point) { ++valid[point / bin_size]; });
  }
  return plan::Ownership::balanced(comm.size(), volume(grid), valid, bin_size);
}

template <class Value>
double least_valid_fraction(const parallel::Communicator& comm, const plan::Tiling& tiling,
                            TileSource<Value>& reader) {
  constexpr Index draws = 64;
  const RandomSequence random(0);
  const auto below = [&](Index limit, Index draw) {
    return static_cast<Index>(random.uniform(draw) * real(limit));
  };
  std::array<double, 2> moments = {};
  comm.agree([&] {
    std::vector<std::pair<Index, plan::Tile>> tiles;  // With the bricks of their slabs.
    for (Index draw = comm.rank(); draw < draws; draw += comm.size()) {
      const Index column = below(tiling.source().columns(), 2 * draw);
      const Index slab = tiling.slab_at(column);
      const Index bricks = tiling.bricks_of(slab).count();
      plan::Tile tile = tiling.tile({slab, below(bricks, 2 * draw + 1)});
      if (tiling.source().points_per_line() > 1) tile.columns = tiling.layer_at(column);
      tiles.emplace_back(bricks, std::move(tile));
    }
    ReadAhead ahead(std::ssize(tiles),
                    [&](Index i, int /*worker*/) { return reader.expect(tiles[i].second); });
    Index reads = 0;
    for (const auto& [bricks, tile] : tiles) {
      ahead.reach(reads++);
      const Piece<Value> piece = reader.read(tile);
      Index valid = 0;
      for (Index position = 0; position < piece.positions.end; ++position)
        valid += piece.has_value(position) ? 1 : 0;
      const double fraction = real(valid) * real(bricks) / real(tiling.points());
      moments[0] += fraction / draws;
      moments[1] += fraction * fraction / draws;
    }
  });
  comm.all_reduce(moments, parallel::Reduce::sum);
  const double standard_error = std::sqrt(std::max(0.0, moments[1] - moments[0] * moments[0]) / draws);
  return std::max(0.0, moments[0] - 3 * standard_error);
}

template plan::Ownership choose_owners(const parallel::Communicator&, const plan::Tiling&,
                                       TileSource<float>&);
template plan::Ownership choose_owners(const parallel::Communicator&, const plan::Tiling&,
                                       TileSource<double>&);
template double least_valid_fraction(const parallel::Communicator&, const plan::Tiling&, TileSource<float>&);
template double least_valid_fraction(const parallel::Communicator&, const plan::Tiling&, TileSource<double>&);

}  // namespace eofkit::load
