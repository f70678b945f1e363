// Whether a matrix that does not fit is summed as it is prepared, whether it is taken a band at a time for
// that, and how bands divide a rank's memory.
#pragma once

#include "analysis/matrix_plan.hpp"

namespace eofkit::analysis {

/// Makes a plan that streams some rows sum the Gram matrix while it prepares them, if that can be done and is
/// faster.
void consider_early_sum(const Workload& workload, MatrixPlan& plan);

/// Turns a plan that streams some rows into one that reads bands, if the preparation and the layout allow it,
/// a band fits in `spare`, and it is the faster way or there is no scratch for the other. `others` are the
/// parts that are held either way.
void consider_bands(const Workload& workload, const Footprints& others, int threads, double spare,
                    MatrixPlan& plan);

}  // namespace eofkit::analysis
