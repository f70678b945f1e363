#pragma once

#include <span>
#include <vector>

#include "core/box.hpp"
#include "parallel/communicator.hpp"

namespace eofkit::output {

/// Brings the values at the points in one stretch of the grid to rank 0, whichever ranks hold them. Outputs
/// go stretch by stretch, so that no rank holds a whole pattern.
class SlabGather {
 public:
  /// `points` are this rank's, and must outlive this.
  SlabGather(const parallel::Communicator& comm, std::span<const Index> points)
      : comm_(comm), own_points_(points), order_(ascending_order(points)) {}

  /// Collective. Moves on to the points numbered within `stretch`.
  void select(Range stretch);

  /// The positions of the selected points among this rank's.
  [[nodiscard]] std::span<const Index> own() const { return own_; }
  /// On rank 0, all the selected points, in the order in which `gather` returns their values.
  [[nodiscard]] std::span<const Index> points() const { return points_; }

  /// Collective. `values` holds an equal number for each point of `own`. The result is valid until the next
  /// call.
  [[nodiscard]] std::span<const double> gather(std::span<const double> values);

 private:
  const parallel::Communicator& comm_;
  std::span<const Index> own_points_;
  std::vector<Index> order_;
  std::span<const Index> own_;
  std::vector<Index> points_;
  std::vector<double> values_;
};

inline void SlabGather::select(Range stretch) {
  const auto point_at = [&](Index i) { return own_points_[i]; };
  own_ = {std::ranges::lower_bound(order_, stretch.begin, {}, point_at),
          std::ranges::lower_bound(order_, stretch.end, {}, point_at)};
  std::vector<Index> selected(own_.size());
  std::ranges::transform(own_, selected.begin(), point_at);
  comm_.gather(selected, points_);
}

inline std::span<const double> SlabGather::gather(std::span<const double> values) {
  comm_.gather(values, values_);
  return values_;
}

}  // namespace eofkit::output
