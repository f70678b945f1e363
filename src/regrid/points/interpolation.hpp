// Bilinear and nearest weights, at the centres of the target.
#pragma once

#include "regrid/cells.hpp"
#include "regrid/weights.hpp"

namespace eofkit::regrid {

[[nodiscard]] Separable bilinear_weights(const Rectilinear& source, const Rectilinear& target);

/// Collective. The source is indexed on every rank, and the targets are shared out.
[[nodiscard]] SparseRows interpolation_weights(const parallel::Communicator& comm, parallel::ThreadPool& pool,
                                               RegridMethod method, const Cells& source, const Cells& target);

}  // namespace eofkit::regrid
