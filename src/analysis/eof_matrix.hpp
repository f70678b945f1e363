// The weighted matrix of an `eof` run, with the checks that need the data.
#pragma once

#include "analysis/prepared_field.hpp"
#include "dataset/weights/weight_recipe.hpp"
#include "matrix/stacked_rows.hpp"
#include "methods/gap_filling.hpp"

namespace eofkit::analysis {

/// What came of building it.
struct MatrixReport {
  load::ReadReport reading;
  std::optional<methods::GapFilling> filling;
  Index streamed_bytes = 0;
  Index scratch_bytes = 0;
};

/// This rank's rows of all variables. Every member that does work is collective.
template <class Value>
class EofMatrix {
 public:
  /// Reads, prepares and weights. Throws an input error for a field that has no EOFs, or whose EOFs would
  /// mislead.
  EofMatrix(runtime::Machine& machine, Pipeline& pipeline, std::span<const dataset::WeightRecipe> weights,
            std::span<const results::Band> bands, Balance balance, const Workload& workload, EofPlan& plan,
            MatrixReport& report, parallel::Progress& progress, Journal& journal);

  [[nodiscard]] const matrix::PanelSource& rows() const { return *rows_; }
  /// ‖A‖², over all ranks.
  [[nodiscard]] double squared_norm() const { return squared_norm_; }

  /// Takes out what is kept of each variable once the rows are gone. The weights stay valid until those are.
  [[nodiscard]] std::vector<methods::Part> take_parts(bool with_row_moments);

 private:
  void add_variable(Index variable, load::Loaded<Value> loaded, const dataset::WeightRecipe& weights,
                    const results::Band* band, const EofPlan& plan);
  /// Balances the variables if asked to, and joins their rows.
  void stack();
  [[nodiscard]] methods::GapFilling fill_gaps(parallel::Progress& progress);

  runtime::Machine& machine_;
  const parallel::Communicator& comm_;
  const Pipeline& pipeline_;
  Balance balance_;
  Journal& journal_;
  std::vector<PreparedField<Value>> fields_;
  std::unique_ptr<matrix::StackedRows> rows_;
  double squared_norm_ = 0;
};

/// A number for each of the parts' points that tells it from those of all other variables and ranks.
[[nodiscard]] std::vector<Index> joined_labels(
    const Pipeline& pipeline, const std::function<std::span<const Index>(Index variable)>& points_of);

}  // namespace eofkit::analysis
