// Regression on the whole series of a sheet, which may have gaps or be filtered.
#pragma once

#include "analysis/pipeline.hpp"
#include "analysis/prepared/sheet.hpp"
#include "methods/regression/link_maps.hpp"
#include "methods/regression/sum_weights.hpp"
#include "methods/regression/whole_memory.hpp"

namespace eofkit::analysis {

/// What the tasks share.
class SheetLinks {
 public:
  /// Of a task. `Sheet::read` gives so many sample by sample.
  static constexpr Index most_places = Sheet::strip_places;

  SheetLinks(const methods::Pairing& pairing, const Pipeline& pipeline, int threads);

  [[nodiscard]] static double bytes(const methods::Pairing& pairing, const Pipeline& pipeline);
  [[nodiscard]] static double thread_bytes(const methods::Pairing& pairing, const Pipeline& pipeline);

  /// Adds those of the places that have a value. Each thread is another `worker`.
  void append(const Sheet& sheet, Range run, int worker, methods::LinkMaps& maps);

 private:
  /// Mends the rows of `links` of a group of places, which came from their sums, for gaps that are kept and
  /// for the filter.
  void revise(const Sheet& sheet, std::span<const Index> places, int worker, linalg::View links);

  const methods::Pairing& pairing_;
  std::vector<Index> samples_;
  methods::SumWeights weights_;
  double neighbour_share_;                      ///< Of the samples, those that follow another.
  std::vector<std::vector<double>> partners_;   ///< Of each map, if gaps are kept.
  std::optional<methods::WholeMemory> memory_;  ///< With a filter.
  std::vector<methods::WholeMemory::Workspace> workspaces_;
};

}  // namespace eofkit::analysis
