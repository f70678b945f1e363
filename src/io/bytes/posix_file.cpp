#include "io/bytes/posix_file.hpp"

#include <cerrno>
#include <system_error>

#include <fcntl.h>
#include <sys/stat.h>

#include "io/bytes/byte_source.hpp"

namespace eofkit::io {
namespace {

void check_written(bool is_done) {
  if (!is_done) throw failure("writing failed: {}. Check the free space and quota.", system_error_text());
}

// O_NONBLOCK has no effect on a regular file, and keeps a named pipe from blocking the open.
int open_descriptor(const std::string& path, PosixFile::Access access) {
  const int mode = access == PosixFile::Access::read    ? O_RDONLY
                   : access == PosixFile::Access::write ? O_WRONLY
                                                        : O_WRONLY | O_CREAT | O_EXCL;
  const int descriptor = open(path.c_str(), mode | O_CLOEXEC | O_NONBLOCK, 0666);
  if (access == PosixFile::Access::create) check_written(descriptor >= 0);
  return descriptor;
}

}  // namespace

std::string system_error_text() { return std::generic_category().message(errno); }

PosixFile::PosixFile(const std::string& path, Access access) : PosixFile(open_descriptor(path, access)) {}

std::optional<PosixFile> PosixFile::open_if_present(const std::string& path) {
  const int descriptor = open_descriptor(path, Access::read);
  if (descriptor >= 0 || errno != ENOENT) return PosixFile(descriptor);
  if (struct stat status{}; lstat(path.c_str(), &status) != 0) return std::nullopt;
  throw input_error("it is a link to a file that is not there. Fetch that file, or repair the link.");
}

PosixFile::PosixFile(int descriptor) : descriptor_(descriptor) {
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
    check_written(count > 0);
    bytes = bytes.subspan(count);
    offset += count;
  }
}

void PosixFile::sync() const { check_written(fsync(descriptor_.get()) == 0); }

void PosixFile::close() { check_written(::close(descriptor_.release()) == 0); }

}  // namespace eofkit::io
