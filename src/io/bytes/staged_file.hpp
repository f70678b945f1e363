#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "core/index.hpp"
#include "io/remote/staged_prefix.hpp"

namespace eofkit::io {

/// An output that appears whole or not at all. It is written under a hidden name in its own folder and then
/// renamed. If it is not committed, the hidden file goes and an older output stays. One for S3 waits in the
/// scratch folder instead, and is then sent.
class StagedFile {
 public:
  /// A `store` is a folder: of Zarr, or of modes as Parquet. It replaces only its like, or an empty folder.
  enum class Kind : std::uint8_t { file, store };

  /// Creates the hidden file, empty. Throws an input error if `path` cannot be written.
  explicit StagedFile(std::string path, Kind kind = Kind::file);
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile();

  /// Deletes what a run that was killed left at a staging path, if it is one.
  static void remove_leftover(const std::string& staging_path);

  /// The name that the user gave.
  [[nodiscard]] const std::string& path() const { return path_; }
  /// Where to write.
  [[nodiscard]] const std::string& staging_path() const { return staging_path_; }
  /// For a folder in a bucket, where ranks may put its files directly. Otherwise empty.
  [[nodiscard]] std::string staging_url() const { return prefix_ ? prefix_->staging_url() : ""; }

  /// Throws unless the file can grow by about this size. HDF5 cannot recover from a failed write, so this
  /// comes first.
  void check_room(Index bytes, Index present_size = 0) const;
  /// For a small output that is all text.
  void write_text(std::string_view text) const;
  void commit();

 private:
  void prepare_bucket();
  void prepare_path();

  std::string path_;
  Kind kind_;
  std::filesystem::path target_;  ///< Behind any symbolic link.
  std::string staging_path_;
  std::unique_ptr<remote::StagedPrefix> prefix_;
};

}  // namespace eofkit::io
