// New data, prepared as that of some saved modes was, beside their patterns at its points.
#pragma once

#include "analysis/field_rows.hpp"
#include "analysis/saved_analysis.hpp"
#include "matrix/stacked_rows.hpp"
#include "methods/projection/projection.hpp"
#include "results/modes/projection_file.hpp"

namespace eofkit::analysis {

struct ProjectedMatrix {
  std::vector<FieldRows> fields;
  std::unique_ptr<matrix::StackedRows> rows;  ///< With NaN in their gaps, and the saved weights.
  linalg::TallMatrix patterns;   ///< A row for each of those, of zeros where the modes have none.
  std::vector<bool> is_used;     ///< Whether they have one.
  methods::SeriesRule rule;      ///< It says what the columns of the patterns are.
  linalg::Dense whole_overlaps;  ///< As `methods::ProjectedRows` has them.
  load::ReadReport reading;
};

/// Collective, both.
[[nodiscard]] Pipeline open_like_saved(runtime::RunContext& context, const results::SavedModes& saved,
                                       const SavedAnalysis& analysis);
[[nodiscard]] ProjectedMatrix prepare_like_saved(runtime::RunContext& context,
                                                 const results::SavedModes& saved,
                                                 const SavedAnalysis& analysis, Pipeline& pipeline,
                                                 const Workload& workload, MatrixPlan plan);

/// Collective. Regresses the rows on their projected series, in one more pass. It takes the matrix's patterns
/// and points.
[[nodiscard]] results::OwnPatterns take_own_patterns(runtime::Machine& machine, const Pipeline& pipeline,
                                                     linalg::ConstView series, ProjectedMatrix& matrix);

}  // namespace eofkit::analysis
