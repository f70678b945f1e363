// Files that only grow, by records that each have a checksum. Whatever a crash or a disk does to one, the
// records before the damage can be trusted.
#pragma once

#include <atomic>
#include <functional>
#include <vector>

#include "io/bytes/posix_file.hpp"

namespace eofkit::io {

/// Errors give the cause; the caller adds the file's name.
class RecordWriter {
 public:
  /// The file must not exist.
  explicit RecordWriter(const std::string& path) : file_(path, PosixFile::Access::create) {}

  /// Adds to a file that exists, after cutting it to `size` bytes.
  RecordWriter(const std::string& path, Index size);

  /// One record, of two parts. Threads may call this at once.
  void append(std::span<const std::byte> head, std::span<const std::byte> rest = {});
  void sync() const { file_.sync(); }
  /// Frees the file's room on the disk, if that can be done.
  void discard() const;

 private:
  PosixFile file_;
  std::atomic<Index> size_ = 0;
};

/// What a record takes besides its bytes.
inline constexpr Index record_overhead = 16;

/// Where the bytes of the record at `offset` lie, unchecked. Nothing if it is cut short or its length is
/// damaged.
[[nodiscard]] std::optional<Range> find_record(const PosixFile& file, Index offset);
/// Those bytes, in the buffer, unless they are damaged too.
[[nodiscard]] std::optional<std::span<const std::byte>> read_record(const PosixFile& file, Index offset,
                                                                    std::vector<std::byte>& buffer);

/// Visits the records up to the first that is cut short or damaged. Returns whether it got to the end.
bool read_records(const std::string& path, const std::function<void(std::span<const std::byte>)>& visit);

}  // namespace eofkit::io
