// Reading the variables of an analysis into rows, and preparing those in place.
#pragma once

#include "analysis/eof_plan.hpp"
#include "analysis/pipeline.hpp"
#include "linalg/tall_matrix.hpp"
#include "matrix/panel_source.hpp"
#include "runtime/machine.hpp"

namespace eofkit::analysis {

/// Collective. A plan for what is spare now. Throws an input error if that is too little.
[[nodiscard]] EofPlan plan_within(const runtime::Machine& machine, const Workload& workload);

/// Collective. Reads each column source of a workload, which are the pipeline's, within its plan. If means
/// over time turn out to have gaps, the pipeline holds its source steps, and all is planned and read again.
template <class Value>
[[nodiscard]] std::vector<load::Loaded<Value>> load_all(runtime::Machine& machine, Pipeline& pipeline,
                                                        const Workload& workload, EofPlan& plan,
                                                        Journal& journal);

/// 1 for each step at which any of them has a value.
template <class Value>
[[nodiscard]] std::vector<Index> steps_with_values(const std::vector<load::Loaded<Value>>& loaded) {
  std::vector<Index> any = loaded[0].step_has_value;
  for (const load::Loaded<Value>& one : loaded)
    std::ranges::transform(any, one.step_has_value, any.begin(), std::bit_or());
  return any;
}

/// Sets the means and the terms that a recipe takes as given, at some points.
using GivenTerms =
    std::function<void(std::span<const Index> points, std::span<double> means, linalg::View terms)>;

/// This rank's rows of X for one variable, with an entry or a row in each public member for each.
template <class Value>
class PreparedField {
 public:
  /// Collective.
  PreparedField(runtime::Machine& machine, const transform::TransformedField& transformed,
                const load::ColumnSource& column_source, load::Loaded<Value> loaded, StepRecipe recipe,
                const EofPlan& plan, Journal& journal, const GivenTerms& given = {});

  /// Over all ranks.
  [[nodiscard]] const transform::Record& record() const { return record_; }
  [[nodiscard]] Index total_points() const { return total_points_; }
  [[nodiscard]] const StepRecipe& recipe() const { return recipe_; }
  [[nodiscard]] std::vector<Index>& points() { return rows_.points; }
  [[nodiscard]] Index scratch_bytes() const;

  /// The rows, in memory or not, with `weights`. Those must then stay where they are; a move of this does
  /// that.
  [[nodiscard]] const matrix::PanelSource& source();
  /// Lets `change(first_row, rows)` change them all. The workload must say so.
  void rewrite(const std::function<void(Index first_row, std::span<Value* const> rows)>& change);

  std::vector<double> means;
  std::vector<double> squares;
  std::vector<double> weights;  ///< For the caller to set.
  linalg::TallMatrix terms;

 private:
  transform::Record prepare_all(parallel::ThreadPool& pool, Index band_rows, const GivenTerms& given,
                                const Journal& journal);
  void keep_points(const parallel::Communicator& comm, const dataset::Field& field, Journal& journal);

  load::Rows<Value> rows_;
  std::shared_ptr<load::Overflow<Value>> overflow_;  ///< Null if all rows are in memory.
  std::vector<bool> is_slot_used_;
  StepRecipe recipe_;
  Index columns_;
  Index panel_rows_;
  transform::Record record_;
  Index total_points_ = 0;
  std::unique_ptr<matrix::PanelSource> source_;
};

}  // namespace eofkit::analysis
