// What all commands share: messages while they run, their budget, the version, and cleaning up after a
// signal.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "eofkit/error.hpp"

namespace eofkit {

/// Receives messages on rank 0, on the calling thread. Any member may be empty. None may throw, except that
/// on a communicator of one rank, `progress` may throw an Error to abandon the call.
struct Observer {
  /// What the run found and chose, such as the size of the field and the source of the weights.
  std::function<void(std::string_view text)> info;
  /// Something about the data that could change how the result is read. Also stored in the output.
  std::function<void(std::string_view text)> notice;
  /// The current activity, and the fraction of it that is done, or a negative number if that is unknown.
  std::function<void(std::string_view activity, double fraction)> progress;
  Wording wording = Wording::flags;  ///< Of the options that `info` and `notice` name.
};

/// What a command may use of the machine.
struct Budget {
  /// A cap on each process's peak resident memory in bytes, including what the caller holds. 0 is 80% of
  /// the process's share of what its node, control group or SLURM job has available.
  std::int64_t memory = 0;
  std::string scratch;  ///< The folder for what does not fit. Empty is the output's.
};

/// Where and how often a command keeps its progress. docs/clusters.md says what is kept.
struct Checkpoints {
  std::string folder;  ///< Empty keeps none. Every rank must see it. It is emptied when the command succeeds.
  double interval = 600;  ///< In seconds.
};

/// Asks the command that is running with checkpoints, or else the next, to save one and throw
/// `ErrorKind::stopped` on all ranks. One rank's request is enough. Async-signal-safe.
void request_stop() noexcept;

/// The library's version, as MAJOR.MINOR.PATCH.
[[nodiscard]] std::string_view version() noexcept;

/// Deletes the temporary files of outputs that this process is still writing. Async-signal-safe.
void remove_partial_outputs() noexcept;

}  // namespace eofkit
