// Reading a field and preparing it, with the checks that need the data.
#pragma once

#include "dataset/weight_recipe.hpp"
#include "eofkit/eof.hpp"
#include "matrix/panel_source.hpp"
#include "workflow/eof_plan.hpp"
#include "workflow/machine.hpp"

namespace eofkit::workflow {

/// This rank's rows of X, with what is needed to weight them and to map them back.
template <class Value>
struct PreparedField {
  read::Rows<Value> rows;
  std::vector<double> means;
  std::vector<double> weights;
  std::vector<dataset::Sample> samples;  ///< Those with any valid point: the columns of X.
  double squared_norm = 0;               ///< Of A, over all ranks.
  read::ReadReport report;
  Index scratch_bytes = 0;
  /// The rows, in memory or not. It refers to the members above, whose contents a move leaves in place.
  std::unique_ptr<matrix::PanelSource> source;
};

/// Collective. Throws an input error for a field that has no EOFs, or whose EOFs would mislead.
template <class Value>
[[nodiscard]] PreparedField<Value> read_and_prepare(Machine& machine, const dataset::Field& field,
                                                    const dataset::WeightRecipe& weights,
                                                    const EofRequest& request, const EofPlan& plan,
                                                    Journal& journal);

}  // namespace eofkit::workflow
