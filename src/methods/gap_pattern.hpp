// What the shape of the gaps means for filling them: which values to hold out, and what to say of a sample
// that shows little or nothing.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/index.hpp"

namespace eofkit::methods {

/// Scattered values are far easier to predict than those under a cloud. So the gaps of some samples, drawn in
/// proportion to their size, are laid over the clearest ones, and what they cover is held out.
class HoldOut {
 public:
  /// `gaps` counts them in each sample, over all `rows` of all ranks.
  HoldOut(std::span<const Index> gaps, Index rows);

  /// Calls `visit(sample, weight)` for the valid values of a row that are held out. With these weights they
  /// stand for the real gaps. `label` tells the row from all others.
  template <class Value>
  void for_each(std::span<const Value> row, Index label,
                const std::function<void(Index, double)>& visit) const;

 private:
  struct Graft {
    Index clear;
    Index cloudy;
    double weight;
  };

  std::vector<Graft> grafts_;  ///< None if they would cover too few values to judge by.
};

/// Draws a mode's series towards what its neighbours in time suggest, as a first-order autoregression with
/// the series' own memory does. A sample counts by the share of it that is `visible`: one with none is
/// bridged, and a complete one stays. `damping` is the noise's variance over the mode's. `follows` says which
/// samples come straight after the one before.
void bridge(std::span<double> series, std::span<const double> visible, const std::vector<bool>& follows,
            double damping);

}  // namespace eofkit::methods
