// From a request to the weighted matrix that a method works on: open, plan, and prepare.
#pragma once

#include "analysis/field_rows.hpp"
#include "dataset/weights/weight_recipe.hpp"
#include "matrix/linear_operator.hpp"
#include "matrix/stacked_rows.hpp"

namespace eofkit::analysis {

/// A matrix as far as metadata settles it. No field data has been read. The same on every rank.
struct OpenMatrix {
  /// Collective. Throws an input error for all that can be refused before the long read.
  OpenMatrix(runtime::RunContext& context, const spec::Input& input, const spec::Matrix& spec);
  /// The same for variables that are open already.
  OpenMatrix(runtime::RunContext& context, TransformedFields fields, const spec::Matrix& spec);

  [[nodiscard]] Index selected_points() const;
  /// One for each variable.
  [[nodiscard]] std::vector<std::string> describe_weights() const;
  /// Collective. What preparing and solving it takes. The method adds its own parts.
  [[nodiscard]] Workload workload(const SvdOptions& svd, const runtime::RunContext& context) const;

  Pipeline pipeline;
  std::vector<dataset::WeightRecipe> weights;
  Balance balance;
};

/// What came of preparing a matrix. It outlives the rows.
struct MatrixReport {
  load::ReadReport reading;
  std::vector<results::Band> bands;
  std::optional<methods::GapFilling> filling;  ///< Its model keeps its columns, and no rows.
  bool has_gaps = false;                       ///< At the points that were kept.
  Index streamed_bytes = 0;
  Index scratch_bytes = 0;
};

/// This rank's rows of A = diag(√w) X, for all variables.
struct PreparedMatrix {
  /// Collective, and once. It refers to this.
  [[nodiscard]] std::unique_ptr<matrix::LinearOperator> make_operator(runtime::Machine& machine,
                                                                      const Journal& journal);
  /// What this rank must keep free for its later sweeps and for writing.
  [[nodiscard]] Index reserved_bytes() const;
  /// Collective. What a rank has left for the solver and the patterns.
  [[nodiscard]] Index spare_bytes(const runtime::Machine& machine) const;
  /// With all that has been read until now.
  [[nodiscard]] MatrixReport take_report();
  /// Collective. Takes out the way back to each variable's grid. The weights stay valid while that lives.
  [[nodiscard]] std::vector<methods::Part> take_parts(runtime::Machine& machine, bool with_row_moments);

  std::vector<FieldRows> fields;
  std::unique_ptr<matrix::StackedRows> rows;
  double squared_norm = 0;  ///< ‖A‖², over all ranks.
  bool is_presummed =
      false;  ///< Whether the Gram matrix was summed on the way, so that `gram` is the solver.
  std::optional<linalg::Dense> gram;  ///< This rank's term of that.
  Resumption resumption;
  MatrixReport report;
};

/// Collective. Reads, prepares and weights. Throws an input error for a field that has no modes, or whose
/// modes would mislead.
[[nodiscard]] PreparedMatrix prepare_matrix(runtime::RunContext& context, OpenMatrix& open,
                                            const Workload& workload, MatrixPlan plan,
                                            parallel::Progress& progress, io::ReadLog* log = nullptr);

/// Collective, both: its steps before and after `read_rows`. The first reads only the band of --remove-mean.
/// The second needs the `fields` of the matrix, and the empty steps dropped.
[[nodiscard]] PreparedMatrix begin_matrix(runtime::RunContext& context, OpenMatrix& open,
                                          Resumption resumption);
void complete_matrix(runtime::RunContext& context, const OpenMatrix& open, const Workload& workload,
                     const MatrixPlan& plan, PreparedMatrix& matrix);

/// Turns what preparation found, over all ranks, into errors and notices.
void judge_rows(const transform::Record& record, Index kept_points, const StepRecipe& recipe,
                const transform::TransformedField& transformed, const Pipeline& pipeline, Journal& journal);
void report_filling(const methods::GapFilling& filling, Journal& journal, std::string_view whose = {});

/// A number for each of the parts' points that tells it from those of all other variables and ranks.
[[nodiscard]] std::vector<Index> joined_labels(
    const Pipeline& pipeline, const std::function<std::span<const Index>(Index variable)>& points_of);

}  // namespace eofkit::analysis
