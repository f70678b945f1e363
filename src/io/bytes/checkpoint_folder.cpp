// A checkpoint is a file of records: its signature, its identity with the number of its entries, and those.

#include "io/bytes/checkpoint_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include "core/text.hpp"
#include "io/bytes/record_file.hpp"

namespace eofkit::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view checkpoint_prefix = "checkpoint-";
constexpr std::string_view unfinished_prefix = "unfinished-";
constexpr std::string_view signature = "eofkit checkpoint, format ";

struct Contents {
  std::vector<Checkpoint::Trait> identity;
  std::vector<std::string> staging_paths;
  std::vector<std::string> entry_names;
  void serialize(auto& archive) { archive(identity, staging_paths, entry_names); }
};

/// Empty if it is damaged.
std::optional<Checkpoint> read_checkpoint(const std::string& path) {
  Contents contents;
  std::vector<parallel::Progress::Entry> entries;
  Index records = 0;
  const bool is_whole = read_records(path, [&](std::span<const std::byte> record) {
    if (records == 0) {
      const std::string_view text(reinterpret_cast<const char*>(record.data()), record.size());
      const Index version = text.starts_with(signature)
                                ? parse_integer(std::string(text.substr(signature.size()))).value_or(0)
                                : 0;
      if (version < 1 || version > checkpoint_format_version)
        throw input_error(
            "this eofkit reads checkpoints up to format {}, and it says '{}'. Resume with the eofkit that "
            "wrote "
            "it, or delete the folder.",
            checkpoint_format_version, text.substr(0, 60));
    } else if (records == 1) {
      contents = parallel::unpack<Contents>(record);
    } else if (entries.size() < contents.entry_names.size()) {
      entries.push_back({contents.entry_names[entries.size()], {record.begin(), record.end()}});
    }
    ++records;
  });
  if (!is_whole || records != 2 + std::ssize(contents.entry_names)) return std::nullopt;
  return Checkpoint{std::move(contents.identity), std::move(contents.staging_paths), std::move(entries)};
}

}  // namespace

CheckpointFolder::CheckpointFolder(std::string path) : path_(std::move(path)) {
  std::error_code error;
  fs::create_directories(path_, error);
  if (error || access(path_.c_str(), W_OK | X_OK) != 0)
    throw input_error("{}: checkpoints cannot be kept there: {}. Name a folder that can be written.",
                      path_.string(), error ? error.message() : system_error_text());
  descriptor_ = UniqueHandle<int, ::close>(open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (flock(descriptor_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw input_error("{}: another run is using this folder. Give each its own <checkpoint>.",
                      path_.string());
}

std::vector<std::string> CheckpointFolder::files_named(std::string_view prefix) const {
  std::vector<std::string> paths;
  for (const fs::directory_entry& entry : fs::directory_iterator(path_)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(prefix) && name.size() >= prefix.size() + 9 &&
        name.find_first_not_of("0123456789-", prefix.size()) == std::string::npos && entry.is_regular_file())
      paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

std::optional<Checkpoint> CheckpointFolder::load(Journal& journal) {
  const std::vector<std::string> paths = files_named(checkpoint_prefix);
  if (!paths.empty())
    last_number_ = parse_integer(paths.back().substr(paths.back().rfind('-') + 1)).value_or(0);
  for (auto path = paths.rbegin(); path != paths.rend(); ++path) {
    if (std::optional<Checkpoint> checkpoint = about(*path, [&] { return read_checkpoint(*path); })) {
      last_whole_ = *path;
      for (std::string& staging : checkpoint->staging_paths) staging = path_ / staging;
      return checkpoint;
    }
    journal.notice("{} is damaged, so {}.", *path,
                   path + 1 == paths.rend() ? "the run starts afresh" : "the checkpoint before it is used");
  }
  return std::nullopt;
}

void CheckpointFolder::save(const std::vector<Checkpoint::Trait>& identity,
                            const std::vector<std::string>& staging_paths,
                            const std::vector<parallel::Progress::Entry>& entries) {
  const std::string number = fmt::format("{:09}", ++last_number_);
  const std::string unfinished = path_ / (std::string(unfinished_prefix) + number);
  const std::string finished = path_ / (std::string(checkpoint_prefix) + number);
  Contents contents = {identity};
  for (const std::string& path : staging_paths) contents.staging_paths.push_back(fs::proximate(path, path_));
  for (const auto& entry : entries) contents.entry_names.push_back(entry.name);
  std::error_code ignored;
  for (const std::string& stale : files_named(unfinished_prefix)) fs::remove(stale, ignored);
  about(finished, [&] {
    RecordWriter writer(unfinished);
    const std::string first = fmt::format("{}{}", signature, checkpoint_format_version);
    writer.append(std::as_bytes(std::span(first)));
    writer.append(parallel::pack(contents));
    for (const auto& entry : entries) writer.append(entry.bytes);
    writer.sync();
    if (std::rename(unfinished.c_str(), finished.c_str()) != 0)
      throw failure("it could not be put in place: {}.", system_error_text());
  });
  // The new name must be on the disk before an old one goes. Not every file system can be asked.
  (void)fsync(descriptor_.get());
  for (const std::string& older : files_named(checkpoint_prefix)) {
    if (older != finished && older != last_whole_) fs::remove(older, ignored);
  }
  last_whole_ = finished;
}

bool CheckpointFolder::keep_only_read_logs(std::string_view name) const {
  std::vector<std::string> others = files_named(read_log_prefix);
  std::erase_if(
      others, [&](const std::string& path) { return fs::path(path).filename().string().starts_with(name); });
  std::error_code ignored;
  for (const std::string& path : others) fs::remove(path, ignored);
  return !others.empty();
}

void CheckpointFolder::clear() const {
  std::error_code ignored;
  for (const std::string_view prefix : {log_prefix, read_log_prefix, unfinished_prefix, checkpoint_prefix}) {
    for (const std::string& path : files_named(prefix)) fs::remove(path, ignored);
  }
}

}  // namespace eofkit::io
