// Opening one file for each of its variables, without reading its metadata each time.
#pragma once

#include "io/file.hpp"

namespace eofkit::io {

/// While one lives, the last few files that were opened stay so, with their schemas. A file that has changed
/// is opened anew. Safe from any thread.
class RecentFiles {
 public:
  RecentFiles();
  RecentFiles(const RecentFiles&) = delete;
  RecentFiles& operator=(const RecentFiles&) = delete;
  ~RecentFiles();

  /// Closes those that nothing else holds, so that other processes may write to them.
  static void close_all();

  [[nodiscard]] static std::shared_ptr<const File> open(const std::string& path);
  [[nodiscard]] static std::shared_ptr<const Schema> schema_of(const std::shared_ptr<const File>& file);
};

}  // namespace eofkit::io
