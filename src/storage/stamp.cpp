#include "storage/stamp.hpp"

#include <filesystem>

#include <sys/stat.h>

#include "core/random.hpp"

namespace eofkit::storage {

std::uint64_t stamp_of(const std::string& path, bool deep) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return 0;
  std::uint64_t stamp = status.st_ino;
  for (const std::int64_t part : {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec})
    stamp = RandomSequence(stamp).bits(part);
  if (!deep || !S_ISDIR(status.st_mode)) return stamp;
  std::error_code gone;
  for (std::filesystem::directory_iterator entry(path, gone); entry != end(entry); entry.increment(gone)) {
    if (!entry->is_symlink(gone) && entry->is_directory(gone)) stamp += stamp_of(entry->path(), deep);
  }
  return stamp;
}

}  // namespace eofkit::storage
