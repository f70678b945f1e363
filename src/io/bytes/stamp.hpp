#pragma once

#include <cstdint>
#include <string>

namespace eofkit::io {

/// A number that changes when a file is written, replaced or deleted; 0 if there is none. For a folder, it
/// follows the names in it, and with `deep` every file and folder within.
[[nodiscard]] std::uint64_t stamp_of(const std::string& path, bool deep = false);

/// The size and the time of a file, or of the newest entry of a folder and of those within: what stays the
/// same on any node, and in a copy that keeps times. Empty if there is none.
[[nodiscard]] std::string lasting_stamp_of(const std::string& path);

}  // namespace eofkit::io
