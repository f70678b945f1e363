#include "io/bytes/paths.hpp"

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

}  // namespace eofkit::io
