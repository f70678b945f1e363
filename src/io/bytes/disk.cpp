#include "io/bytes/disk.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>

namespace eofkit::io {

Disk disk_of(const std::string& folder) {
  constexpr std::uint32_t lustre = 0x0BD00BD0;
  constexpr std::uint32_t gpfs = 0x47504653;
  constexpr std::uint32_t beegfs = 0x19830326;
  constexpr std::array parallel = {lustre, gpfs, beegfs};

  Disk disk;
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0)
    disk.largest_file = static_cast<double>(limit.rlim_cur);
  struct statfs system {};
  if (statfs(folder.c_str(), &system) != 0) return disk;
  const auto type = static_cast<std::uint32_t>(system.f_type);
  if (system.f_blocks > 0)
    disk.free_bytes = static_cast<double>(system.f_bavail) * static_cast<double>(system.f_frsize);
  disk.is_in_memory = type == TMPFS_MAGIC || type == RAMFS_MAGIC;
  disk.is_parallel = std::ranges::count(parallel, type) > 0;
  disk.is_shared = disk.is_parallel || type == NFS_SUPER_MAGIC;
  return disk;
}

bool share_a_disk(const std::string& one, const std::string& other) {
  struct stat first {};
  struct stat second {};
  return stat(one.c_str(), &first) == 0 && stat(other.c_str(), &second) == 0 && first.st_dev == second.st_dev;
}

}  // namespace eofkit::io
