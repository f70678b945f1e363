#pragma once

#include <memory>
#include <span>
#include <string>

namespace eofkit::io {

/// New files in a folder or under a bucket's prefix, from any number of threads.
class FolderWriter {
 public:
  virtual ~FolderWriter() = default;

  /// A fault may show only later.
  virtual void put(const std::string& key, std::span<const std::byte> bytes) = 0;
  virtual void finish() {}
};

/// A local folder must exist.
[[nodiscard]] std::unique_ptr<FolderWriter> write_folder(const std::string& name);

}  // namespace eofkit::io
