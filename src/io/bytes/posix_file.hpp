#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include <unistd.h>

#include "core/index.hpp"
#include "core/unique_handle.hpp"

namespace eofkit::io {

/// A regular file, read and written by position, from any thread.
class PosixFile {
 public:
  enum class Access : std::uint8_t { read, write, create };

  explicit PosixFile(const std::string& path, Access access = Access::read);
  /// For reading. Empty if nothing has this name; a link that leads nowhere is an error.
  [[nodiscard]] static std::optional<PosixFile> open_if_present(const std::string& path);

  [[nodiscard]] int descriptor() const { return descriptor_.get(); }
  /// When it was opened.
  [[nodiscard]] Index size() const { return size_; }
  /// Fills all of `bytes` or throws.
  void read(Index offset, std::span<std::byte> bytes) const;

  void write(Index offset, std::span<const std::byte> bytes) const;
  /// Returns once all that was written is on the disk.
  void sync() const;
  /// Reports write errors that the system had put off.
  void close();

 private:
  /// Takes over the result of `open`.
  explicit PosixFile(int descriptor);

  UniqueHandle<int, ::close> descriptor_;
  Index size_ = 0;
};

/// The text for the current `errno`.
[[nodiscard]] std::string system_error_text();

}  // namespace eofkit::io
