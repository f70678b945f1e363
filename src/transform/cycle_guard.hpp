// Means over periods that have gaps, free of the seasonal and the daily cycle.
#pragma once

#include <span>
#include <vector>

#include "transform/cycle.hpp"

namespace eofkit::transform {

/// A year that lacks its winter is not a warm year. With the point's own cycle g, a period's mean is taken as
///
///     mean of (x − g) over its valid steps + mean of g over all its steps.
///
/// A period without gaps keeps its plain mean exactly.
class CycleGuard {
 public:
  static constexpr Index no_period = -1;

  /// One for each thread.
  struct Workspace {
    struct Period {
      Index steps = 0;
      Index valid = 0;
      Index known = 0;  ///< Steps at which g is.
      double over_known = 0;
      double over_valid = 0;
    };

    std::vector<Period> periods;
    std::vector<double> slots;
    std::vector<double> coefficients;
    Cycle::Workspace cycle;
  };

  /// A slot is a step, with those that the record lacks last.
  CycleGuard(cf::AnnualCycle cycle, std::vector<Cycle::Part> slots, std::vector<Index> period_of_slot);

  /// Shifts the valid values of each period so that their plain mean is the one above. A month or a time of
  /// day in which the point never has a value is left out of every period alike, or if `is_strict` makes gaps
  /// of them.
  void apply(std::span<double> values, bool is_strict, Workspace& workspace) const;

 private:
  Cycle cycle_;
  std::vector<Index> period_of_slot_;
  Index periods_ = 0;
};

}  // namespace eofkit::transform
