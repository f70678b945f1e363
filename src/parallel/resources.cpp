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

/// A count in the environment; 0 if there is none.
Index setting(const char* name) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): eofkit's threads set none.
  return std::clamp<Index>(parse_integer(text == nullptr ? "" : text).value_or(0), 0, 1 << 26);
}

/// SLURM may enforce its allocation by polling, with no control group. It gives sizes in MiB, and 0 for all.
Index slurm_allocation() {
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

/// What SLURM has given the ranks of a node, which it need not have bound them to; 0 without it. A step's
/// tasks have their own counts, and a job's script or its `mpirun` has all of the node's.
Index slurm_cores(Index node_ranks) {
  const Index per_task = setting("SLURM_STEP_NUM_TASKS") > 0 && setting("OMPI_COMM_WORLD_SIZE") == 0
                             ? setting("SLURM_CPUS_PER_TASK")
                             : 0;
  const Index on_node = setting("SLURM_CPUS_ON_NODE");
  return per_task > 0 && (on_node == 0 || per_task * node_ranks <= on_node) ? per_task * node_ranks : on_node;
}

/// A core that several ranks may use counts for each as a fraction.
Resources core_share(const Communicator& node) {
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
  Index all = CPU_SETSIZE - std::ranges::count(users, 0);
  if (const Index allotted = slurm_cores(node.size()); allotted > 0) {
    share = std::min(share, real(allotted) / node.size());
    all = std::min(all, allotted);
  }
  return {.cores = std::max(1, static_cast<int>(share + 1e-6)),
          .node_ranks = node.size(),
          .node_cores = static_cast<int>(all)};
}

/// Collective. Runs `work` with the ranks of this node. It must not throw.
template <class Work>
auto among_node(const Communicator& comm, Work work) {
  MPI_Comm handle = MPI_COMM_NULL;
  MPI_Comm_split_type(comm.handle(), MPI_COMM_TYPE_SHARED, comm.rank(), MPI_INFO_NULL, &handle);
  const auto result = work(Communicator(handle));
  MPI_Comm_free(&handle);
  return result;
}

}  // namespace

void with_node(const Communicator& comm, const std::function<void(const Communicator&)>& work) {
  among_node(comm, [&](const Communicator& node) {
    work(node);
    return 0;
  });
}

Resources fair_share(const Communicator& comm) {
  return among_node(comm, [](const Communicator& node) {
    Resources share = core_share(node);
    share.memory = free_memory(node) / node.size();
    return share;
  });
}

bool shares_node_with_root(const Communicator& comm) {
  return among_node(
      comm, [&](const Communicator& node) { return node.reduced<Index>(comm.rank(), Reduce::min) == 0; });
}

Index node_memory() { return kernel_figure("/proc/meminfo", "MemTotal:").value_or(0) * kibibyte; }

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
