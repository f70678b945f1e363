// The series of a field's weighted mean, for `extract --mean`.
#pragma once

#include "dataset/weights/weight_recipe.hpp"
#include "load/queries/survey.hpp"
#include "runtime/memory_plan.hpp"

namespace eofkit::analysis {

class AreaMean {
 public:
  AreaMean(load::Survey& survey, int threads);

  [[nodiscard]] Footprints footprints() const { return {survey_.open_files(), readers_, weights_}; }
  /// Collective. Opens the survey, and returns at each sample the mean of the values that are present, or
  /// NaN.
  [[nodiscard]] std::vector<double> run(const runtime::MemoryPlan& memory,
                                        const dataset::WeightRecipe& recipe, Journal& journal);

 private:
  /// Collective. One pass, in which the `repeats` weigh nothing. It raises each of `magnitudes` to the
  /// largest that its point among the `copies` has, on this rank.
  [[nodiscard]] std::vector<double> sum(const runtime::MemoryPlan& memory,
                                        const dataset::WeightRecipe& recipe, std::span<const Index> copies,
                                        std::span<const Index> repeats, std::span<double> magnitudes);

  load::Survey& survey_;
  Footprint readers_;
  Footprint weights_;  ///< Of a batch of blocks.
};

}  // namespace eofkit::analysis
