// Opening the variables of an analysis, each with its transforms and its steps.
#pragma once

#include "runtime/run_context.hpp"
#include "transform/transformed_field.hpp"

namespace eofkit::analysis {

struct TransformedFields {
  std::vector<transform::TransformedField> boxes;  ///< One for each variable, as selected.
  std::vector<transform::TransformedField> bands;  ///< The same in the band of --remove-mean, or none.
  FieldScope side = FieldScope::all;

  /// Keeps the steps of a variable whose flags are set, in its box and its band.
  void keep_steps(Index variable, const std::vector<bool>& is_kept);
};

/// Collective. If `is_lenient`, choices along axes that a variable lacks are passed over even if there is
/// only one. Files may be on several grids under --to-grid, or if the caller `will_regrid` each chain.
[[nodiscard]] TransformedFields open_transformed(runtime::RunContext& context, const spec::Input& input,
                                                 const spec::Preparation& preparation,
                                                 const spec::NamedVariable& weight_variable, bool is_lenient,
                                                 Journal& journal, bool will_regrid = false,
                                                 FieldScope side = FieldScope::all);

}  // namespace eofkit::analysis
