#include "parallel/resources.hpp"

#include <filesystem>
#include <fstream>
#include <limits>
#include <string>

#include <malloc.h>
#include <sched.h>

#include "core/text.hpp"

namespace eofkit::parallel {
namespace {

constexpr Index unlimited = std::numeric_limits<Index>::max();

/// The number after `key` in one of the kernel's tables, or the first number if `key` is empty.
std::optional<Index> kernel_figure(const std::filesystem::path& path, std::string_view key = {}) {
  std::ifstream table(path);
  for (std::string word; !key.empty() && table >> word && word != key;) {
  }
  Index value = 0;
  return table >> value ? std::optional(value) : std::nullopt;
}

/// The least room under the limits on this process's control group and its ancestors, in either cgroup
/// version. Cached files do not count, since they give way.
Index control_group_room() {
  Index limit = unlimited;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool unified = line.starts_with("0::");
    if (!unified && line.find(":memory:") == std::string::npos) continue;
    const std::filesystem::path mount = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    const char* name = unified ? "memory.max" : "memory.limit_in_bytes";
    for (std::filesystem::path group = line.substr(line.find('/') + 1);; group = group.parent_path()) {
      const Index used =
          kernel_figure(mount / group / "memory.stat", unified ? "anon" : "total_rss").value_or(0);
      limit = std::min(limit, kernel_figure(mount / group / name).value_or(unlimited) - used);
      if (!group.has_relative_path()) break;
    }
  }
  return limit;
}

/// SLURM may enforce its allocation by polling, with no control group. It gives sizes in MiB, and 0 for all.
Index slurm_allocation() {
  const auto setting = [](const char* name) {
    const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): eofkit's threads set none.
    return std::clamp<Index>(parse_integer(text == nullptr ? "" : text).value_or(0), 0, 1 << 26);
  };
  const Index per_node = setting("SLURM_MEM_PER_NODE");
  const Index size = per_node > 0 ? per_node : setting("SLURM_MEM_PER_CPU") * setting("SLURM_CPUS_ON_NODE");
  return size > 0 && size < unlimited / mebibyte ? size * mebibyte : unlimited;
}

Index free_memory(const Communicator& node) {
  const Index in_use = node.sum(resident_memory());
  const auto available = kernel_figure("/proc/meminfo", "MemAvailable:");
  return std::max<Index>(0, std::min({available ? *available * kibibyte : unlimited, control_group_room(),
                                      slurm_allocation() - in_use}));
}

/// A core that several ranks may use counts for each as a fraction.
int core_share(const Communicator& node) {
  cpu_set_t allowed;
  CPU_ZERO(&allowed);
  sched_getaffinity(0, sizeof allowed, &allowed);
  std::vector<Index> users(CPU_SETSIZE);
  for (int core = 0; core < CPU_SETSIZE; ++core) users[core] = CPU_ISSET(core, &allowed) ? 1 : 0;
  node.all_reduce(users, Reduce::sum);
  double share = 0;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &allowed)) share += 1 / real(users[core]);
  }
  return std::max(1, static_cast<int>(share + 1e-6));
}

}  // namespace

Resources fair_share(const Communicator& comm) {
  MPI_Comm handle = MPI_COMM_NULL;
  MPI_Comm_split_type(comm.handle(), MPI_COMM_TYPE_SHARED, comm.rank(), MPI_INFO_NULL, &handle);
  const Communicator node(handle);
  const Resources share{core_share(node), free_memory(node) / node.size(), node.size()};
  MPI_Comm_free(&handle);
  return share;
}

void release_free_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

Index resident_memory() {
  release_free_memory();
  return kernel_figure("/proc/self/status", "VmRSS:").value_or(0) * kibibyte;
}

Index peak_memory() { return kernel_figure("/proc/self/status", "VmHWM:").value_or(0) * kibibyte; }

bool mpi_allows_threads() {
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  return level >= MPI_THREAD_SERIALIZED;
}

}  // namespace eofkit::parallel
