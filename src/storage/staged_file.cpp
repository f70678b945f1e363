#include "storage/staged_file.hpp"

#include <array>
#include <atomic>
#include <random>

#include <fcntl.h>
#include <sys/resource.h>

#include "core/text.hpp"
#include "eofkit/run.hpp"
#include "storage/posix_file.hpp"

namespace eofkit {
namespace {

namespace fs = std::filesystem;

/// The hidden files that exist now, where a signal handler can find them.
std::array<std::atomic<const char*>, 8> partial_outputs;  // NOLINT(*-avoid-non-const-global-variables)

void replace_partial_output(const char* old_path, const char* new_path) {
  for (auto& slot : partial_outputs) {
    if (const char* expected = old_path; slot.compare_exchange_strong(expected, new_path)) return;
  }
}

}  // namespace

void remove_partial_outputs() noexcept {
  for (const auto& slot : partial_outputs) {
    if (const char* path = slot.load()) unlink(path);
  }
}

namespace storage {

StagedFile::StagedFile(std::string path) : path_(std::move(path)) {
  std::error_code error;
  target_ = fs::weakly_canonical(fs::absolute(path_), error);
  if (error)
    throw input_error("{}: it cannot be written: {}. Choose another output.", path_, error.message());
  if (!target_.has_filename() || (fs::exists(target_) && !fs::is_regular_file(target_))) {
    throw input_error("{}: this is a folder or a device. Give the name of a file to write.", path_);
  }
  staging_path_ = target_.parent_path() / fmt::format(".eofkit-{:08x}.partial", std::random_device()());
  constexpr mode_t everyone = 0666;  // The umask narrows it.
  const UniqueHandle<int, ::close> created(
      open(staging_path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, everyone));
  if (!created.valid()) {
    throw input_error("{}: it cannot be written: {}. Check that the folder {} exists and is writable.", path_,
                      system_error_text(), target_.parent_path().string());
  }
  replace_partial_output(nullptr, staging_path_.c_str());
}

StagedFile::~StagedFile() {
  if (!committed_) unlink(staging_path_.c_str());
  replace_partial_output(staging_path_.c_str(), nullptr);
}

void StagedFile::check_room(Index bytes) const {
  const double needed = real(bytes) + real(256 * kibibyte);  // For the format's own structures.
  std::error_code unknown;
  const fs::space_info space = fs::space(target_.parent_path(), unknown);
  if (!unknown && space.capacity > 0 && needed > static_cast<double>(space.available)) {
    throw failure("{}: it needs {}, but the disk has {} free. Make room, or write to another folder.", path_,
                  byte_size(needed), byte_size(static_cast<double>(space.available)));
  }
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && needed > static_cast<double>(limit.rlim_cur)) {
    throw failure("{}: it needs {}, which is over the limit on file size. Raise that with ulimit -f.", path_,
                  byte_size(needed));
  }
}

void StagedFile::write_text(std::string_view text) const {
  about(path_, [&] {
    PosixFile file(staging_path_, PosixFile::Access::write);
    file.write(0, std::as_bytes(std::span(text)));
    file.close();
  });
}

void StagedFile::commit() {
  std::error_code error;
  fs::rename(staging_path_, target_, error);
  if (error) throw failure("{}: the finished file could not be put in place: {}.", path_, error.message());
  committed_ = true;
}

}  // namespace storage
}  // namespace eofkit
