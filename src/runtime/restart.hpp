// Running a command so that it can be stopped, or killed, and resumed.
#pragma once

#include "core/text.hpp"
#include "eofkit/option.hpp"
#include "io/bytes/checkpoint_folder.hpp"
#include "runtime/run_context.hpp"
#include "runtime/sides.hpp"

namespace eofkit::runtime {

using Traits = std::vector<io::Checkpoint::Trait>;

/// The command, and those of its options that shape the work and differ from their defaults.
template <class Request>
[[nodiscard]] Traits traits_of(const char* command, std::span<const Option<Request>> options,
                               const Request& request) {
  Traits traits = {{"the command", command}};
  for (const Option<Request>& option : options) {
    const std::vector<std::string> values = spec::shown_values(option, request);
    if (option.group != "Running" &&
        !is_one_of(option.name, {"output", "report", "stats", "save-weights", "max-passes"}) &&
        values != option.get({}))
      traits.push_back({"--" + option.name + of_side(option.scope), join(values, " ")});
  }
  if constexpr (requires { request.left; }) {
    std::vector<std::string> paths = request.left.input.paths;
    std::ranges::transform(paths, paths.begin(), admit);
    traits.push_back({"the left field", join(paths, " ")});
  }
  return traits;
}

/// On rank 0: the run's sources, and the files that HDF5 links them to.
[[nodiscard]] std::set<std::string> files_behind(const RunContext& context);

/// Collective. Calls `work` with the progress that an earlier run has left, which is off without a folder,
/// and with the folder on rank 0. A stop saves the progress. Success empties the folder. Throws an input
/// error if the folder holds the progress of other inputs or options.
void run_restartable(RunContext& context, Traits traits,
                     const std::function<void(parallel::Progress&, const io::CheckpointFolder*)>& work);

}  // namespace eofkit::runtime
