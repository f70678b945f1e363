// First-order conservative weights.
#pragma once

#include "regrid/cells.hpp"
#include "regrid/weights.hpp"

namespace eofkit::regrid {

[[nodiscard]] Separable conservative_weights(const Rectilinear& source, const Rectilinear& target);

/// Collective. Both have corners. One mesh is indexed on every rank, and the other's cells are shared out.
[[nodiscard]] SparseRows conservative_weights(const parallel::Communicator& comm, parallel::ThreadPool& pool,
                                              const Cells& source, const Cells& target);

}  // namespace eofkit::regrid
