// The output of `stats`. docs/queries.md describes it.
#pragma once

#include "dataset/time/sample_groups.hpp"
#include "results/axes/map_axes.hpp"

namespace eofkit::results {

class StatisticsFile {
 public:
  /// Collective. `file` is null except on rank 0, and is left for the caller to commit. The field's rows must
  /// not form a grid.
  StatisticsFile(const parallel::Communicator& comm, const io::StagedFile* file, const dataset::Field& field,
                 Grouping by, const dataset::SampleGroups& groups, const Attributes& provenance);

  /// On rank 0, from any thread. It can throw. `statistic` is "mean", "std", "min", "max" or "count".
  void write(const std::string& statistic, Index group, const Box& block, std::span<const double> values);
  /// Collective.
  void close() { writer_.close(); }

 private:
  [[nodiscard]] Contents describe(const dataset::Field& field, const dataset::SampleGroups& groups,
                                  const Attributes& provenance) const;

  std::string dimension_;  ///< Of the groups; empty without them.
  MapAxes maps_;
  RootWriter writer_;
};

}  // namespace eofkit::results
