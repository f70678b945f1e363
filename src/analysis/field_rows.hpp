// Reading the variables of an analysis into rows, and preparing those in place.
#pragma once

#include <variant>

#include "analysis/matrix_plan.hpp"
#include "analysis/pipeline.hpp"
#include "analysis/two_reads/banded_rows.hpp"
#include "linalg/tall_matrix.hpp"
#include "matrix/panel_source.hpp"
#include "methods/gap_filling.hpp"
#include "runtime/machine.hpp"

namespace eofkit::analysis {

/// Sets the means and the terms that a recipe takes as given, at some points.
using GivenTerms =
    std::function<void(std::span<const Index> points, std::span<double> means, linalg::View terms)>;

/// This rank's rows of X for one variable, as float32 or float64, with an entry or a row in each public
/// member for each.
class FieldRows : public RowFacts {
 public:
  template <class Value>
  FieldRows(load::Loaded<Value> loaded, Index columns, const MatrixPlan& plan);
  /// Its rows are read when they are prepared, which needs `sums`.
  FieldRows(std::unique_ptr<BandedRows> bands, const MatrixPlan& plan);

  /// Collective, and once. Drops the points that the recipe drops, and those that the field's grid repeats.
  void prepare(runtime::Machine& machine, const dataset::Field& field, StepRecipe recipe, Journal& journal,
               const GivenTerms& given = {});

  /// Over all ranks.
  [[nodiscard]] const transform::Record& record() const { return record_; }
  [[nodiscard]] Index total_points() const { return total_points_; }
  [[nodiscard]] const StepRecipe& recipe() const { return recipe_; }
  [[nodiscard]] Index scratch_bytes() const;
  /// Whether all of this rank's rows are in memory from the start.
  [[nodiscard]] bool is_resident() const { return !bands_ && is_slot_used_.empty(); }
  /// Null unless it is read in bands.
  [[nodiscard]] BandedRows* bands() const { return bands_.get(); }

  /// The rows, in memory or not, with `weights`. Those must then stay where they are; a move of this does
  /// that.
  [[nodiscard]] const matrix::PanelSource& source();
  /// Fills the gaps for good, and returns the mean that each row had if it `centres` them again. The workload
  /// must say that it rewrites rows.
  [[nodiscard]] std::vector<double> fill_gaps(parallel::ThreadPool& pool, const methods::GapModel& model,
                                              bool centres);

  /// Calls `take(row, samples)` for some prepared rows, in any order. Unless it `is_resident`, the samples
  /// are valid only during the call. Not for a matrix in bands.
  void visit(std::span<const Index> rows, const std::function<void(Index, const std::byte*)>& take);
  /// What that holds, unless a row is larger.
  static constexpr Index visit_bytes = 2 * mebibyte;

  bool keeps_repeats = false;   ///< If the caller sets it, `prepare` drops none that the grid repeats.
  std::vector<double> weights;  ///< For the caller to set.
  std::optional<RowSums> sums;  ///< If the caller sets them, `prepare` adds the rows.

 private:
  template <class Value>
  struct Storage {
    load::Rows<Value> resident;
    std::shared_ptr<load::Overflow<Value>> overflow;  ///< Null if all rows are in memory.
  };

  /// Lets `change(first_row, rows)` change all rows: those in memory, and then the overflow's in bands.
  template <class Value>
  void rewrite(Storage<Value>& storage, Index band_rows, const auto& change);
  template <class Value>
  [[nodiscard]] std::unique_ptr<matrix::PanelSource> panels_of(const Storage<Value>& storage) const;
  template <class Value>
  void visit_in(const Storage<Value>& storage, std::span<const Index> rows,
                const std::function<void(Index, const std::byte*)>& take);
  /// Whether the overflow keeps the rows as they were read.
  template <class Value>
  [[nodiscard]] bool stays_raw(const Storage<Value>& storage) const {
    return !storage.overflow->is_writable() || plan_.in_scratch != InScratch::prepared;
  }
  void keep_points(const parallel::Communicator& comm, const dataset::Field& field, Journal& journal);

  std::variant<Storage<float>, Storage<double>> storage_;
  std::unique_ptr<BandedRows> bands_;  ///< In place of that, with a slot for each row.
  std::vector<bool> is_slot_used_;
  std::vector<Index> used_slots_;  ///< Once rows are visited.
  Index columns_ = 0;
  MatrixPlan plan_;
  parallel::ThreadPool* pool_ = nullptr;  ///< The machine's, once the rows are prepared.
  StepRecipe recipe_;
  transform::Record record_;
  Index total_points_ = 0;
  std::unique_ptr<matrix::PanelSource> source_;
};

struct MatrixRows {
  std::vector<FieldRows> fields;      ///< One for each column source.
  std::vector<Index> step_has_value;  ///< 1 where any of them has, or of those of the left field.
  std::vector<Index> right_step_has_value;
  load::ReadReport report;
};

/// Says why a field is read again.
void note_partial_means(const Journal& journal);

/// Collective. Reads each column source of a workload, which are the pipeline's, within its plan. If means
/// over time turn out to have gaps, the pipeline holds its source steps, and all is planned and read again.
/// Of a matrix in bands, it reads only enough to know which steps have values.
[[nodiscard]] MatrixRows read_rows(runtime::Machine& machine, Pipeline& pipeline, const Workload& workload,
                                   MatrixPlan& plan, Journal& journal, Resumption resumption = {});
/// The same for the pipelines of two fields.
[[nodiscard]] MatrixRows read_rows(runtime::Machine& machine, std::span<Pipeline* const> pipelines,
                                   const Workload& workload, MatrixPlan& plan, Journal& journal,
                                   Resumption resumption);

}  // namespace eofkit::analysis
