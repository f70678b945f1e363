// The files of a checkpoint folder. docs/clusters.md describes them.
#pragma once

#include <filesystem>

#include <unistd.h>

#include "core/journal.hpp"
#include "core/unique_handle.hpp"
#include "parallel/progress.hpp"

namespace eofkit::io {

/// Raise it, and add a migration, when anything that is kept changes its layout or its meaning. Format 2
/// added the logs of reads.
inline constexpr int checkpoint_format_version = 2;

struct Checkpoint {
  /// An input or an option, with what must stay the same of it.
  struct Trait {
    std::string name;
    std::string value;
    void serialize(auto& archive) { archive(name, value); }
  };

  std::vector<Trait> identity;
  std::vector<std::string> staging_paths;  ///< Which a run that was killed leaves behind.
  std::vector<parallel::Progress::Entry> entries;
};

/// For one rank. It touches only files with names of its own. Errors name the file or the folder.
class CheckpointFolder {
 public:
  /// Makes the folder if it is absent, and keeps other runs out of it where the file system has locks.
  explicit CheckpointFolder(std::string path);

  /// The newest that is whole, with a notice for each damaged one. Throws an input error for a later format.
  [[nodiscard]] std::optional<Checkpoint> load(Journal& journal);
  /// It appears whole or not at all. The one before it stays, and older ones go.
  void save(const std::vector<Checkpoint::Trait>& identity, const std::vector<std::string>& staging_paths,
            const std::vector<parallel::Progress::Entry>& entries);
  /// Deletes the checkpoints and the logs.
  void clear() const;

  /// The logs of chunks that runs have left.
  [[nodiscard]] std::vector<std::string> logs() const { return files_named(log_prefix); }
  static constexpr std::string_view log_prefix = "chunks-";

  /// Deletes the logs of reads whose names do not start so. Returns whether there were any.
  [[nodiscard]] bool keep_only_read_logs(std::string_view name) const;
  static constexpr std::string_view read_log_prefix = "reads-";

 private:
  /// In order of name.
  [[nodiscard]] std::vector<std::string> files_named(std::string_view prefix) const;

  std::filesystem::path path_;
  UniqueHandle<int, ::close> descriptor_;
  std::string last_whole_;
  Index last_number_ = 0;
};

}  // namespace eofkit::io
