// The names of sources, which are paths or URLs.
#pragma once

#include <string>
#include <string_view>

namespace eofkit::io {

/// Whether it names something on a server.
[[nodiscard]] inline bool is_url(std::string_view name) {
  return name.starts_with("s3://") || name.starts_with("gs://") || name.starts_with("https://") ||
         name.starts_with("http://");
}

/// The name under which a URL is known.
[[nodiscard]] inline std::string admit(const std::string& url) { return url.substr(0, url.find('?')); }

/// The name of what lies under `key` in a folder.
[[nodiscard]] inline std::string joined(std::string folder, std::string_view key) {
  if (key.empty()) return folder;
  if (!folder.ends_with('/')) folder += '/';
  return folder += key;
}

}  // namespace eofkit::io
