// The names of sources, which are paths or URLs.
#pragma once

#include "core/url.hpp"

namespace eofkit::io {

using eofkit::admit;
using eofkit::is_url;

/// The name of what lies under `key` in a folder.
[[nodiscard]] inline std::string joined(std::string folder, std::string_view key) {
  if (key.empty()) return folder;
  if (!folder.ends_with('/')) folder += '/';
  return folder += key;
}

}  // namespace eofkit::io
