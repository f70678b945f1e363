// Files and folders of this machine's file systems.

#include <mutex>

#include <sys/stat.h>

#include "core/random.hpp"
#include "core/url.hpp"
#include "io/bytes/byte_source.hpp"
#include "io/bytes/paths.hpp"
#include "io/bytes/posix_file.hpp"
#include "io/remote/network.hpp"

namespace eofkit::io {
namespace {

namespace fs = std::filesystem;

/// Returns the file's size.
Index read_range(const PosixFile& file, const ByteRange& range, std::vector<std::byte>& buffer) {
  const Range bytes = range.within(file.size());
  file.read(bytes.begin,
            range.place != nullptr ? std::span(range.place, bytes.size()) : room_for(bytes.size(), buffer));
  return file.size();
}

/// A file stays open from its first use. Those in a folder do not outlast a batch.
class LocalBytes final : public ByteSource {
 public:
  using ByteSource::ByteSource;

  [[nodiscard]] bool has(const std::string& key) const override {
    std::error_code unreadable;
    return fs::exists(fs::symlink_status(key.empty() ? name() : name() + '/' + key, unreadable));
  }

  [[nodiscard]] bool is_folder() const override { return io::is_folder(name()); }
  [[nodiscard]] Index size() const override { return file().size(); }
  [[nodiscard]] int descriptor() const override { return file().descriptor(); }

  [[nodiscard]] std::vector<std::string> list(const std::string& prefix) const override {
    std::vector<std::string> names;
    try {
      for (const fs::directory_entry& entry : fs::directory_iterator(name() + '/' + prefix))
        names.push_back(entry.path().filename().string() + (entry.is_directory() ? "/" : ""));
    } catch (const fs::filesystem_error& error) {
      throw input_error("the folder ./{} cannot be read: {}. Check its permissions and links.", prefix,
                        error.code().message());
    }
    return names;
  }

  void read(std::span<const ByteRange> batch, std::vector<std::byte>& buffer,
            const Arrival& arrived) const override {
    if (!batch.empty() && batch[0].key.empty()) {
      const PosixFile& own = file();
      for (Index i = 0; i < std::ssize(batch); ++i) arrived(i, read_range(own, batch[i], buffer));
      return;
    }
    std::optional<PosixFile> member;
    for (Index i = 0; i < std::ssize(batch); ++i) {
      const std::string& key = batch[i].key;
      arrived(i, about(key, [&] {
                if (i == 0 || key != batch[i - 1].key)
                  member = PosixFile::open_if_present(name() + '/' + key);
                return member ? std::optional(read_range(*member, batch[i], buffer)) : std::nullopt;
              }));
    }
  }

  [[nodiscard]] std::uint64_t stamp(bool deep) const override {
    struct stat status {};
    if (stat(name().c_str(), &status) != 0) return 0;
    std::uint64_t mixed = status.st_ino;
    for (const std::int64_t part : {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec})
      mixed = RandomSequence(mixed).bits(part);
    if (!deep || !S_ISDIR(status.st_mode)) return mixed;
    std::error_code gone;
    for (fs::directory_iterator entry(name(), gone); entry != end(entry); entry.increment(gone))
      mixed += LocalBytes(entry->path()).stamp(!entry->is_symlink(gone));
    return mixed;
  }

  /// The size and the time of a file, or the time of the newest entry of a folder and of those within.
  [[nodiscard]] std::string lasting_stamp() const override {
    struct stat status {};
    if (stat(name().c_str(), &status) != 0) return {};
    const auto time_of = [&] { return std::pair(status.st_mtim.tv_sec, status.st_mtim.tv_nsec); };
    auto time = time_of();
    const std::int64_t bytes = S_ISDIR(status.st_mode) ? 0 : status.st_size;
    std::error_code none;
    for (fs::recursive_directory_iterator entry(name(), none); entry != end(entry); entry.increment(none)) {
      if (stat(entry->path().c_str(), &status) == 0) time = std::max(time, time_of());
    }
    return fmt::format("{} bytes at {}.{:09}", bytes, time.first, time.second);
  }

 private:
  [[nodiscard]] const PosixFile& file() const {
    const std::scoped_lock lock(mutex_);
    return file_ ? *file_ : file_.emplace(name());
  }

  mutable std::mutex mutex_;
  mutable std::optional<PosixFile> file_;
};

}  // namespace

std::shared_ptr<const ByteSource> open_bytes(const std::string& name) {
  if (is_url(name)) return remote::open(name);
  return std::make_shared<LocalBytes>(name);
}

}  // namespace eofkit::io
