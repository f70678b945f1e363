// A folder in a bucket as an output. S3 cannot rename, so its objects are written under a hidden prefix
// beside it and then copied within the server, with those that make it a store last.
#pragma once

#include <string>

namespace eofkit::io::remote {

/// Errors give the cause, and the caller adds the name.
class StagedPrefix {
 public:
  /// Throws unless it can write there.
  explicit StagedPrefix(const std::string& url);
  StagedPrefix(const StagedPrefix&) = delete;
  StagedPrefix& operator=(const StagedPrefix&) = delete;
  /// Deletes what is staged, if the server lets it.
  ~StagedPrefix();

  /// Whether the folder is what a run left that was killed during its `commit`.
  [[nodiscard]] static bool is_unfinished(const std::string& url);

  /// Where any rank may put objects.
  [[nodiscard]] const std::string& staging_url() const { return staging_; }
  /// Adds the files of a local folder, replaces all that was there, and deletes what killed runs have staged.
  void commit(const std::string& folder);

 private:
  std::string target_;
  std::string stem_;  ///< Of the hidden prefixes for this target.
  std::string staging_;
};

}  // namespace eofkit::io::remote
