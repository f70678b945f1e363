// Whether a matrix that does not fit is taken a band at a time, and how that divides a rank's memory.
#pragma once

#include "analysis/matrix_plan.hpp"

namespace eofkit::analysis {

/// Turns a plan that streams some rows into one that reads bands, if the preparation and the layout allow it,
/// a band fits in `spare`, and it is the faster way or there is no scratch for the other. `others` are the
/// parts that are held either way.
void consider_bands(const Workload& workload, const Footprints& others, int threads, double spare,
                    MatrixPlan& plan);

}  // namespace eofkit::analysis
