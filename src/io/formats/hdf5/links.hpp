#pragma once

#include <set>
#include <string>

namespace eofkit::io {

/// The other files that an HDF5 file takes data from, at any remove: through external links, virtual datasets
/// and external storage. Empty for anything else. Names that are patterns, or that HDF5 finds by a prefix in
/// the environment, are not followed.
[[nodiscard]] std::set<std::string> files_linked_from(const std::string& path);

/// Throws an input error if a source of a virtual dataset cannot be opened, which HDF5 would read as fill
/// values.
void check_virtual_sources(const std::string& path, const std::string& variable);

}  // namespace eofkit::io
