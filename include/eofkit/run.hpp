// What all commands share: messages while they run, the version, and cleaning up after a signal.
#pragma once

#include <functional>
#include <string_view>

namespace eofkit {

/// Receives messages on rank 0, on the calling thread. Any member may be empty. None may throw.
struct Observer {
  /// What the run found and chose, such as the size of the field and the source of the weights.
  std::function<void(std::string_view text)> info;
  /// Something about the data that could change how the result is read. Also stored in the output.
  std::function<void(std::string_view text)> notice;
  /// The current activity, and the fraction of it that is done, or a negative number if that is unknown.
  std::function<void(std::string_view activity, double fraction)> progress;
};

/// The library's version, as MAJOR.MINOR.PATCH.
[[nodiscard]] std::string_view version() noexcept;

/// Deletes the temporary files of outputs that this process is still writing. Async-signal-safe.
void remove_partial_outputs() noexcept;

}  // namespace eofkit
