// From the ranks that hold points to the ranks that write stretches of the grid.
#pragma once

#include "core/journal.hpp"
#include "linalg/dense.hpp"
#include "results/writers/shared_output.hpp"

namespace eofkit::results {

/// What a writer holds of a slab at most, unless one point's values are more.
inline constexpr Index slab_values = 512 * kibibyte;

/// Some columns of values at a stretch of places.
struct Slab {
  Range places;
  Range columns;
};

struct SlabWork {
  Index count = 0;
  std::function<Slab(Index number)> slab;
  /// Sets the values of some of this rank's points, given by their positions, with a row for each.
  std::function<void(const Slab&, std::span<const Index> own, linalg::View values)> tabulate;
  /// On a writer. It gets a row for each place, with `absent` where no rank has a point, and a flag that says
  /// so.
  std::function<void(Index number, linalg::ConstView values, const std::vector<bool>& is_present)> write;
  double absent = 0;
};

/// Collective. `places` are those of this rank's points. Slabs are dealt to the writers, one each in a round,
/// and a rank sends only to those whose slabs it has points in.
void exchange_slabs(const SharedOutput& output, std::span<const Index> places, const SlabWork& work,
                    const Journal& journal);

}  // namespace eofkit::results
