#include "io/bytes/paths.hpp"

#include <sys/stat.h>

#include "core/url.hpp"
#include "io/bytes/stamp.hpp"
#include "io/remote/network.hpp"

namespace eofkit::io {

namespace fs = std::filesystem;

bool is_folder(const std::string& path) {
  std::error_code unreadable;
  return fs::is_directory(path, unreadable);
}

fs::path resolved(const fs::path& path) {
  std::error_code absent;
  if (is_url(path.native())) return remote::identity_of(path);
  return fs::weakly_canonical(fs::absolute(path), absent);
}

bool is_same_file(const std::string& a, const std::string& b) {
  if (is_url(a) || is_url(b))
    return is_url(a) && is_url(b) && remote::identity_of(a) == remote::identity_of(b);
  std::error_code absent;
  return fs::equivalent(a, b, absent);
}

bool lies_inside(const std::string& path, const std::string& input) {
  if (is_url(path) || is_url(input))
    return is_url(path) && is_url(input) &&
           remote::identity_of(path).starts_with(remote::identity_of(input) + '/');
  if (path.empty() || !is_folder(input)) return false;
  std::error_code absent;
  for (fs::path at = resolved(path); at.has_relative_path();) {
    at = at.parent_path();
    if (fs::equivalent(at, input, absent)) return true;
  }
  return false;
}

std::string last_change_of(const std::string& path) {
  if (is_url(path)) return lasting_stamp_of(path);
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
