#include "io/bytes/stamp.hpp"

#include <filesystem>

#include <fmt/core.h>
#include <sys/stat.h>

#include "core/random.hpp"

namespace eofkit::io {

std::uint64_t stamp_of(const std::string& path, bool deep) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return 0;
  std::uint64_t stamp = status.st_ino;
  for (const std::int64_t part : {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec})
    stamp = RandomSequence(stamp).bits(part);
  if (!deep || !S_ISDIR(status.st_mode)) return stamp;
  std::error_code gone;
  for (std::filesystem::directory_iterator entry(path, gone); entry != end(entry); entry.increment(gone)) {
    stamp += stamp_of(entry->path(), !entry->is_symlink(gone));
  }
  return stamp;
}

std::string lasting_stamp_of(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return {};
  const auto time_of = [&] { return std::pair(status.st_mtim.tv_sec, status.st_mtim.tv_nsec); };
  auto time = time_of();
  const std::int64_t size = S_ISDIR(status.st_mode) ? 0 : status.st_size;
  std::error_code none;
  for (std::filesystem::recursive_directory_iterator entry(path, none); entry != end(entry);
       entry.increment(none)) {
    if (stat(entry->path().c_str(), &status) == 0) time = std::max(time, time_of());
  }
  return fmt::format("{} bytes at {}.{:09}", size, time.first, time.second);
}

}  // namespace eofkit::io
