#include "io/bytes/staged_file.hpp"

#include <array>
#include <atomic>
#include <random>

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "core/text.hpp"
#include "core/url.hpp"
#include "eofkit/run.hpp"
#include "io/arrow/arrow.hpp"
#include "io/bytes/disk.hpp"
#include "io/bytes/posix_file.hpp"
#include "io/formats/formats.hpp"
#include "io/remote/network.hpp"
#include "io/remote/uploads.hpp"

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

/// Deletes a file, or a folder with all in it, by calls that are safe in a signal handler.
void remove_tree(int parent, const char* name) noexcept {
  // Other ranks may still be adding files, and deleting during a listing can skip some.
  for (int attempt = 0;
       attempt < 8 && unlinkat(parent, name, 0) != 0 && unlinkat(parent, name, AT_REMOVEDIR) != 0;
       ++attempt) {
    const UniqueHandle<int, ::close> folder(
        openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (!folder.valid()) return;
    alignas(dirent64) std::array<char, 2048> entries{};
    for (long size = 0; (size = syscall(SYS_getdents64, folder.get(), entries.data(), entries.size())) > 0;) {
      for (long at = 0; at < size;) {
        const auto* entry = reinterpret_cast<const dirent64*>(&entries[at]);
        if (!is_one_of(entry->d_name, {".", ".."})) remove_tree(folder.get(), entry->d_name);
        at += entry->d_reclen;
      }
    }
  }
}

/// Swaps two folders: at once where the file system can, which NFS and Lustre cannot.
bool exchange(const char* staging, const char* target) {
  if (renameat2(AT_FDCWD, staging, AT_FDCWD, target, RENAME_EXCHANGE) == 0) return true;
  const std::string aside = fs::path(staging).replace_extension(".older");
  if (std::rename(target, aside.c_str()) != 0) return false;
  const bool is_placed = std::rename(staging, target) == 0;
  (void)std::rename(aside.c_str(), is_placed ? staging : target);
  return is_placed;
}

bool create_new(const std::string& path, io::StagedFile::Kind kind) {
  // The umask narrows the permissions.
  if (kind == io::StagedFile::Kind::store) return mkdir(path.c_str(), 0777) == 0;
  return UniqueHandle<int, ::close>(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666))
      .valid();
}

}  // namespace

void remove_partial_outputs() noexcept {
  for (const auto& slot : partial_outputs) {
    if (const char* path = slot.load()) remove_tree(AT_FDCWD, path);
  }
}

namespace io {

namespace {

/// For what has the name of a folder that is to be written.
void check_replaceable(const ByteSource& old, const std::string& output) {
  const bool is_of_tables = has_parquet_suffix(output);
  if (old.is_folder()) {
    const std::vector<std::string> names = old.list("");
    const auto is_spectrum = [](const std::string& name) {
      return is_one_of(name, {"spectrum.parquet", "spectrum.parquet/"});
    };
    if (names.empty() || (is_of_tables ? std::ranges::any_of(names, is_spectrum) : format_of(old) != nullptr))
      return;
  }
  throw input_error("this exists and is not {}, so it is not replaced. Choose another name.",
                    is_of_tables ? "a folder of modes" : "a Zarr store");
}

}  // namespace

void StagedFile::prepare_bucket() {
  if (!path_.starts_with("s3://")) throw input_error("only s3:// can be written to. Choose another output.");
  const std::size_t slash = path_.find('/', 5);
  if (slash == std::string::npos || path_.find_first_not_of('/', slash) == std::string::npos ||
      (kind_ == Kind::file && path_.ends_with('/')))
    throw input_error("this is a folder. Give the name of a file to write.");
  target_ = fs::absolute(remote::scratch_folder()) / "upload";
  if (kind_ == Kind::file) return remote::try_upload(path_);
  prefix_ = std::make_unique<remote::StagedPrefix>(path_);
  if (const auto old = open_bytes(path_); old->has("") && !remote::StagedPrefix::is_unfinished(path_))
    check_replaceable(*old, path_);
}

void StagedFile::prepare_path() {
  std::error_code error;
  target_ = fs::weakly_canonical(fs::absolute(path_), error);
  if (error)
    throw input_error("{}: it cannot be written: {}. Choose another output.", path_, error.message());
  if (kind_ == Kind::store) {
    if (!target_.has_filename()) target_ = target_.parent_path();
    if (fs::exists(target_)) about(path_, [&] { check_replaceable(*open_bytes(target_), path_); });
  } else if (!target_.has_filename() || (fs::exists(target_) && !fs::is_regular_file(target_))) {
    throw input_error("{}: this is a folder or a device. Give the name of a file to write.", path_);
  }
}

StagedFile::StagedFile(std::string path, Kind kind) : path_(std::move(path)), kind_(kind) {
  path_ = admit(path_);
  is_url(path_) ? about(path_, [&] { prepare_bucket(); }) : prepare_path();
  staging_path_ = target_.parent_path() / fmt::format(".eofkit-{:08x}.partial", std::random_device()());
  if (!create_new(staging_path_, kind)) {
    throw input_error("{}: it cannot be written: {}. Check that the folder {} exists and is writable.", path_,
                      system_error_text(), target_.parent_path().string());
  }
  replace_partial_output(nullptr, staging_path_.c_str());
}

StagedFile::~StagedFile() {
  remove_tree(AT_FDCWD, staging_path_.c_str());
  replace_partial_output(staging_path_.c_str(), nullptr);
}

void StagedFile::remove_leftover(const std::string& staging_path) {
  const std::string name = fs::path(staging_path).filename();
  if (name.starts_with(".eofkit-") && name.ends_with(".partial")) remove_tree(AT_FDCWD, staging_path.c_str());
}

void StagedFile::check_room(Index bytes, Index present_size) const {
  const double needed = real(bytes) + real(256 * kibibyte);  // For the format's own structures.
  const Disk disk = disk_of(target_.parent_path());
  if (needed > disk.free_bytes) {
    throw failure("{}: it needs {}{}, but the disk has {} free. Make room, or write to another folder.",
                  path_, present_size > 0 ? "at least another " : "", byte_size(needed),
                  byte_size(disk.free_bytes));
  }
  if (kind_ == Kind::file && needed + real(present_size) > disk.largest_file) {
    throw failure("{}: it needs {}, which is over the limit on file size. Raise that with ulimit -f.", path_,
                  byte_size(needed + real(present_size)));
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
  if (is_url(path_))
    return about(
        path_, [&] { prefix_ ? prefix_->commit(staging_path_) : remote::upload_file(staging_path_, path_); });
  // A folder cannot be renamed over another, so the two change places. The older store then goes as a
  // partial one would, on a signal too.
  const char* staging = staging_path_.c_str();
  const bool replaces_store = kind_ == Kind::store && fs::exists(target_);
  if (!(replaces_store ? exchange(staging, target_.c_str()) : std::rename(staging, target_.c_str()) == 0))
    throw failure("{}: the finished file could not be put in place: {}.", path_, system_error_text());
  remove_tree(AT_FDCWD, staging);
}

}  // namespace io
}  // namespace eofkit
