#include "runtime/read_checkpoint.hpp"

#include "io/bytes/disk.hpp"
#include "io/bytes/paths.hpp"

namespace eofkit::runtime {
namespace {

/// A log stands in for the inputs, so no residual would show that they have changed. It is therefore also
/// tied to the times at which their inodes changed, which no program can set.
std::string name_of_logs(const RunContext& context, Traits traits) {
  std::erase_if(traits, [](const io::Checkpoint::Trait& trait) { return trait.name == "--tol"; });
  traits.push_back({"ranks", std::to_string(context.comm().size())});
  for (const std::string& path : files_behind(context)) traits.push_back({path, io::last_change_of(path)});
  return fmt::format("{}{:020}-", io::CheckpointFolder::read_log_prefix, io::hash_of(parallel::pack(traits)));
}

/// This rank's share.
double room_for_log(const RunContext& context, const std::string& path, double scratch, double output) {
  const std::string& folder = context.run().checkpoints.folder;
  const io::Disk disk = io::disk_of(folder);
  if (disk.is_in_memory) return 0;
  const Machine& machine = context.machine();
  const double share =
      disk.free_bytes / (disk.is_shared ? context.comm().size() : machine.share().node_ranks);
  std::error_code absent;
  const std::uintmax_t size = std::filesystem::file_size(path, absent);
  return std::min(0.9 * share - output - (io::share_a_disk(folder, machine.scratch()) ? scratch : 0),
                  disk.largest_file - (absent ? 0 : static_cast<double>(size)));
}

}  // namespace

void with_read_log(RunContext& context, const io::CheckpointFolder* folder, Traits traits, double scratch,
                   double output, const std::function<void(io::ReadLog*)>& work) {
  const Checkpoints& checkpoints = context.run().checkpoints;
  if (checkpoints.folder.empty()) return work(nullptr);
  const parallel::Communicator& comm = context.comm();
  const std::string name = comm.from_root([&] {
    std::string own = name_of_logs(context, std::move(traits));
    if (folder->keep_only_read_logs(own))
      context.journal().info("The ranks or the inputs' inodes have changed, so the inputs are read again.");
    return own;
  });
  const std::string path = fmt::format("{}/{}{}", checkpoints.folder, name, comm.rank());
  const auto log = comm.agree([&] {
    return std::make_unique<io::ReadLog>(path, room_for_log(context, path, scratch, output),
                                         checkpoints.interval);
  });
  try {
    work(log.get());
  } catch (const parallel::SharedError& error) {
    if (error.kind() == ErrorKind::stopped && comm.sum<Index>(log->is_incomplete() ? 1 : 0) > 0)
      context.journal().info(
          "warning: {} could not take all that was read, so some will be read again. It needs room on a disk "
          "that every rank sees.",
          checkpoints.folder);
    throw;
  }
  std::error_code ignored;
  std::filesystem::remove(path, ignored);
}

}  // namespace eofkit::runtime
