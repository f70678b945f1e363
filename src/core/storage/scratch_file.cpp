#include "core/storage/scratch_file.hpp"

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include <fcntl.h>

namespace eofkit {
namespace {

std::string cause() { return std::generic_category().message(errno); }

}  // namespace

void read_ahead(int descriptor, Index offset, Index count) {
  constexpr Index step = mebibyte;  // Linux cuts each call to the largest request that the device takes.
  for (Index done = 0; done < count; done += step)
    (void)posix_fadvise(descriptor, offset + done, std::min(step, count - done), POSIX_FADV_WILLNEED);
}

ScratchFile::ScratchFile(std::string folder) : folder_(std::move(folder)) {
  std::string name = folder_ + "/.eofkit-scratch-XXXXXX";
  take(mkostemp(name.data(), O_CLOEXEC));
  unlink(name.c_str());
}

ScratchFile::ScratchFile(std::string folder, const std::string& name, bool creates)
    : folder_(std::move(folder)) {
  take(open((folder_ + '/' + name).c_str(), O_RDWR | O_CLOEXEC | (creates ? O_CREAT | O_EXCL : 0), 0600));
}

void ScratchFile::take(int descriptor) {
  descriptor_ = UniqueHandle<int, ::close>(descriptor);
  if (!descriptor_.valid()) {
    throw input_error("{}: scratch files cannot be made there: {}. Name a writable folder with <scratch>.",
                      folder_, cause());
  }
}

void ScratchFile::write(Index offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t done = pwrite(descriptor_.get(), bytes.data(), bytes.size(), offset);
    if (done < 0 && errno == EINTR) continue;
    if (done <= 0) {
      throw failure(
          "{}: writing a scratch file failed: {}. Make room, or name another folder with <scratch>.", folder_,
          cause());
    }
    offset += done;
    bytes = bytes.subspan(done);
  }
}

void ScratchFile::read(Index offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t done = pread(descriptor_.get(), bytes.data(), bytes.size(), offset);
    if (done < 0 && errno == EINTR) continue;
    if (done < 0) throw failure("{}: reading a scratch file failed: {}. Check the disk.", folder_, cause());
    if (done == 0) break;
    offset += done;
    bytes = bytes.subspan(done);
  }
  std::ranges::fill(bytes, std::byte{0});
}

}  // namespace eofkit
