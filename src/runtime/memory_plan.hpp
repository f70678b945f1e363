// The one division of a rank's memory. It is a value, and needs no MPI, so it serves --explain too.
#pragma once

#include "core/footprint.hpp"
#include "core/index.hpp"

namespace eofkit::runtime {

class MemoryPlan {
 public:
  /// Every part gets its least. Then each in turn grows into what is left in all of its phases.
  MemoryPlan(double spare, Footprints parts);

  [[nodiscard]] double spare() const { return spare_; }
  /// The need of the fullest of these phases.
  [[nodiscard]] double least(unsigned phases = phase::any) const { return fullest(phases, false); }
  [[nodiscard]] bool fits() const { return least() <= spare_; }

  /// What one of the parts may hold, and that in its units.
  [[nodiscard]] double bytes(const Footprint& part) const;
  [[nodiscard]] int units(const Footprint& part) const;
  /// "rows 1.5 GiB, readers 48 MiB", for the largest parts.
  [[nodiscard]] std::string describe() const;

 private:
  [[nodiscard]] double fullest(unsigned phases, bool with_growth) const;

  double spare_;
  Footprints parts_;
  std::vector<double> growth_;  ///< Of each, beyond its least.
};

}  // namespace eofkit::runtime
