// --by-member: taking out of a point's series how each member of an ensemble departs from all of them.
#pragma once

#include "transform/cycle.hpp"

namespace eofkit::transform {

/// A member's own climatology and line are replaced by those of the whole ensemble, which the usual steps
/// then remove and save. For one member that changes nothing.
class MemberShifts {
 public:
  /// One for each thread.
  struct Workspace {
    Cycle::Workspace cycle;
    std::vector<double> own;
    std::vector<double> common;
  };

  /// With the member of each part, which is a step, and of each sample. Those of a member lie together.
  MemberShifts(const cf::AnnualCycle& kind, std::span<const Cycle::Part> parts,
               std::span<const Index> member_of_part, std::span<const Index> member_of_sample);

  /// Steps that a member's base does not reach become gaps.
  void share_cycle(const Cycle& common, PartValues& values, Workspace& workspace) const;
  /// Without `times`, the line is the mean.
  void share_line(std::span<double> samples, std::span<const double> times) const;

 private:
  std::vector<std::pair<Range, Cycle>> cycles_;  ///< With their parts.
  std::vector<Range> samples_;
};

}  // namespace eofkit::transform
