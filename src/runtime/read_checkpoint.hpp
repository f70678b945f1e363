// Keeping what has been read, so that a read can outlast a job.
#pragma once

#include "io/bytes/read_log.hpp"
#include "runtime/restart.hpp"

namespace eofkit::runtime {

/// Collective, within `run_restartable` and with its `folder` and `traits`. Calls `work` with this rank's
/// log, or with null if there are no checkpoints. The log leaves room on its disk for the `scratch` and the
/// `output`, which are bytes on each rank.
void with_read_log(RunContext& context, const io::CheckpointFolder* folder, Traits traits, double scratch,
                   double output, const std::function<void(io::ReadLog*)>& work);

}  // namespace eofkit::runtime
