// Questions about paths and URLs. One that cannot be looked at is no folder, and inside none.
#pragma once

#include <filesystem>
#include <string>

namespace eofkit::io {

[[nodiscard]] bool is_folder(const std::string& path);

/// Absolute, and behind any symbolic links. It need not exist.
[[nodiscard]] std::filesystem::path resolved(const std::filesystem::path& path);

/// Whether two names, by any links or spellings, are of one file. A path must exist for that.
[[nodiscard]] bool is_same_file(const std::string& a, const std::string& b);

/// Whether `path`, which need not exist, lies inside `input`, as it can if that is a Zarr store.
[[nodiscard]] bool lies_inside(const std::string& path, const std::string& input);

/// The last time that the inode of a file changed, or that of any entry within a folder, as text. For a URL,
/// its lasting stamp.
[[nodiscard]] std::string last_change_of(const std::string& path);

}  // namespace eofkit::io
