#pragma once

#include <span>
#include <vector>

#include "parallel/communicator.hpp"

namespace eofkit::output {

/// Brings the values at the points in one stretch of the grid to rank 0, whichever ranks hold them. Outputs
/// go stretch by stretch, so that no rank holds a whole pattern.
class SlabGather {
 public:
  /// `points` are this rank's, ascending.
  SlabGather(const parallel::Communicator& comm, std::span<const Index> points)
      : comm_(comm), own_points_(points) {}

  /// Collective. Moves on to the points numbered within `stretch`.
  void select(Range stretch);

  /// Which of this rank's points are selected.
  [[nodiscard]] Range own() const { return own_; }
  /// On rank 0, all the selected points, in the order in which `gather` returns their values.
  [[nodiscard]] std::span<const Index> points() const { return points_; }

  /// Collective. `values` holds an equal number for each point of `own`. The result is valid until the next
  /// call.
  [[nodiscard]] std::span<const double> gather(std::span<const double> values);

 private:
  const parallel::Communicator& comm_;
  std::span<const Index> own_points_;
  Range own_;
  std::vector<Index> points_;
  std::vector<double> values_;
};

inline void SlabGather::select(Range stretch) {
  const auto position = [&](Index point) {
    return std::ranges::lower_bound(own_points_, point) - own_points_.begin();
  };
  own_ = {position(stretch.begin), position(stretch.end)};
  comm_.gather(own_points_.subspan(own_.begin, own_.size()), points_);
}

inline std::span<const double> SlabGather::gather(std::span<const double> values) {
  comm_.gather(values, values_);
  return values_;
}

}  // namespace eofkit::output
