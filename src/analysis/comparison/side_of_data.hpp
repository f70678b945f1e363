// Which field of coupled modes some data stands for.
#pragma once

#include "analysis/saved_analysis.hpp"

namespace eofkit::analysis {

/// Collective. The side that is asked for, or else the only one whose variables the data has and whose grid
/// it fits. Throws an input error if that leaves a doubt. Modes that are not coupled have none.
[[nodiscard]] Side side_of_data(const parallel::Communicator& comm, const ProjectSpec& request,
                                Journal& journal);

}  // namespace eofkit::analysis
