#include "io/bytes/paths.hpp"

#include <sys/stat.h>

namespace eofkit::io {

namespace fs = std::filesystem;

bool is_folder(const std::string& path) {
  std::error_code unreadable;
  return fs::is_directory(path, unreadable);
}

fs::path resolved(const fs::path& path) {
  std::error_code absent;
  return fs::weakly_canonical(fs::absolute(path), absent);
}

bool lies_inside(const std::string& path, const std::string& input) {
  if (path.empty() || !is_folder(input)) return false;
  std::error_code absent;
  for (fs::path at = resolved(path); at.has_relative_path();) {
    at = at.parent_path();
    if (fs::equivalent(at, input, absent)) return true;
  }
  return false;
}

std::string last_change_of(const std::string& path) {
  std::pair<std::int64_t, std::int64_t> last;
  const auto add = [&](const char* name) {
    if (struct stat status{}; stat(name, &status) == 0)
      last = std::max(last, {status.st_ctim.tv_sec, status.st_ctim.tv_nsec});
  };
  add(path.c_str());
  std::error_code none;
  for (std::filesystem::recursive_directory_iterator entry(path, none); entry != end(entry);
       entry.increment(none))
    add(entry->path().c_str());
  return std::to_string(last.first) + " s " + std::to_string(last.second) + " ns";
}

}  // namespace eofkit::io
