#pragma once

#include <cstdint>
#include <string>

namespace eofkit::storage {

/// A number that changes when a file is written, replaced or deleted; 0 if there is none. For a folder, it
/// follows the entries, and with `deep` those of the folders within.
[[nodiscard]] std::uint64_t stamp_of(const std::string& path, bool deep = false);

}  // namespace eofkit::storage
