// The series of the cells nearest to some places, for `extract --at`.
#pragma once

#include "load/queries/nearest.hpp"
#include "runtime/memory_plan.hpp"

namespace eofkit::analysis {

/// Each site has a series for each layer. All members but `footprints` are collective.
class PlaceSeries {
 public:
  PlaceSeries(load::Survey& survey, std::span<const dataset::Site> sites, int threads);

  [[nodiscard]] Footprints footprints() const;
  /// Opens the survey, and returns the nearest valid cell for each site.
  [[nodiscard]] const std::vector<dataset::HorizontalCells::Cell>& find_cells(
      const runtime::MemoryPlan& memory);
  /// Calls `write(samples, rows)` for one batch of samples after another. Only rank 0's rows hold the values.
  void read(const runtime::MemoryPlan& memory,
            const std::function<void(Range, std::span<const double>)>& write);

 private:
  load::Survey& survey_;
  std::span<const dataset::Site> sites_;
  std::vector<Index> layers_;  ///< What each adds to a cell's place.
  Index series_;
  Footprint readers_;
  Footprint batch_;
  std::vector<dataset::HorizontalCells::Cell> cells_;
};

}  // namespace eofkit::analysis
