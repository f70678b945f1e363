// Files that only grow, by records that each have a checksum. Whatever a crash or a disk does to one, the
// records before the damage can be trusted.
#pragma once

#include <atomic>
#include <functional>

#include "io/bytes/posix_file.hpp"

namespace eofkit::io {

/// Errors give the cause; the caller adds the file's name.
class RecordWriter {
 public:
  /// The file must not exist.
  explicit RecordWriter(const std::string& path) : file_(path, PosixFile::Access::create) {}

  /// One record, of two parts. Threads may call this at once.
  void append(std::span<const std::byte> head, std::span<const std::byte> rest = {});
  void sync() const { file_.sync(); }

 private:
  PosixFile file_;
  std::atomic<Index> size_ = 0;
};

/// Visits the records up to the first that is cut short or damaged. Returns whether it got to the end.
bool read_records(const std::string& path, const std::function<void(std::span<const std::byte>)>& visit);

}  // namespace eofkit::io
