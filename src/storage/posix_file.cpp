#include "storage/posix_file.hpp"

#include <cerrno>
#include <system_error>

#include <fcntl.h>
#include <sys/stat.h>

#include "storage/file.hpp"

namespace eofkit::storage {

std::string system_error_text() { return std::generic_category().message(errno); }

// O_NONBLOCK has no effect on a regular file, and keeps a named pipe from blocking the open.
PosixFile::PosixFile(const std::string& path, Access access)
    : descriptor_(
          open(path.c_str(), (access == Access::read ? O_RDONLY : O_WRONLY) | O_CLOEXEC | O_NONBLOCK)) {
  struct stat status {};
  if (!descriptor_.valid() || fstat(descriptor_.get(), &status) != 0) {
    throw input_error("it cannot be opened: {}. Check the name and the permissions.", system_error_text());
  }
  if (!S_ISREG(status.st_mode)) throw input_error("this is not a regular file. Save the data to one first.");
  size_ = status.st_size;
}

void PosixFile::read(Index offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pread(descriptor_.get(), bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw input_error("reading failed: {}. Check the disk.", system_error_text());
    if (count == 0)
      throw input_error("the file is truncated: it ends before byte {}. {}", offset + 1, replace_the_file);
    bytes = bytes.subspan(count);
    offset += count;
  }
}

void PosixFile::write(Index offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(descriptor_.get(), bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) throw failure("writing failed: {}", system_error_text());
    bytes = bytes.subspan(count);
    offset += count;
  }
}

void PosixFile::close() {
  if (::close(descriptor_.release()) != 0) throw failure("writing failed: {}", system_error_text());
}

}  // namespace eofkit::storage
