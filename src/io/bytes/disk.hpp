// The file system under a folder.
#pragma once

#include <limits>
#include <string>

namespace eofkit::io {

/// What is not known is taken to be no obstacle.
struct Disk {
  double free_bytes = std::numeric_limits<double>::infinity();
  double largest_file = std::numeric_limits<double>::infinity();  ///< That this process may write.
  bool is_in_memory = false;
  bool is_shared = false;    ///< Between nodes.
  bool is_parallel = false;  ///< And such that they can write to one file at once.
};

[[nodiscard]] Disk disk_of(const std::string& folder);
/// Whether two folders are on one file system.
[[nodiscard]] bool share_a_disk(const std::string& one, const std::string& other);

}  // namespace eofkit::io
