#pragma once

#include <cstddef>
#include <span>
#include <string>

#include <unistd.h>

#include "core/index.hpp"
#include "core/unique_handle.hpp"

namespace eofkit {

/// Asks the system to bring a part of any file to its cache. It returns once the reads are queued.
void read_ahead(int descriptor, Index offset, Index count);

/// A file without a name, so that it goes with the process however that ends. Threads may use it at once.
/// Errors name the folder.
class ScratchFile {
 public:
  /// Throws an input error if the folder cannot be written.
  explicit ScratchFile(std::string folder);
  /// One that several processes open, of which the first `creates` it. The caller then removes its name.
  ScratchFile(std::string folder, const std::string& name, bool creates);

  void write(Index offset, std::span<const std::byte> bytes) const;
  /// What was never written reads as zeros.
  void read(Index offset, std::span<std::byte> bytes) const;
  void expect(Index offset, Index count) const { read_ahead(descriptor_.get(), offset, count); }

 private:
  void take(int descriptor);

  std::string folder_;
  UniqueHandle<int, ::close> descriptor_;
};

}  // namespace eofkit
