// A catalog's index, as the text of one JSON string. It comes first in the file, and is read without parsing
// the references that follow.
//
// The text is the length of the table in 16 digits, the table, and the blocks. The table has the catalog's
// folder, each block's length, and the entries. It and each block are a zstd frame in URL-safe base64.
#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <unordered_map>

#include "io/catalog/records.hpp"

namespace eofkit::io::catalog {

/// Raise it, and add a migration, when a record changes.
inline constexpr int format_version = 1;

[[nodiscard]] bool is_catalog(const ByteSource& file);
/// What comes before the index in the file.
[[nodiscard]] std::string opening_text();

/// Holds the table, and fetches blocks when they are asked for. Safe from any thread.
class Contents {
 public:
  /// Where the catalog has been moved along with its files, their names follow.
  explicit Contents(const std::shared_ptr<const ByteSource>& file);
  /// Of an index alone.
  explicit Contents(std::string text);
  Contents(const Contents&) = delete;
  Contents& operator=(const Contents&) = delete;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] Index size() const { return std::ssize(entries_); }
  [[nodiscard]] std::string file_name(Index file) const;
  [[nodiscard]] Entry entry(Index file) const;
  [[nodiscard]] bool is_grib(Index file) const { return form_number_from(entries_[file]) == Entry::of_grib; }

  [[nodiscard]] std::string block_text(Index block) const;
  /// Small ones are remembered.
  [[nodiscard]] std::shared_ptr<const std::string> block(Index block) const;
  [[nodiscard]] std::shared_ptr<const Form> form(Index block) const;

 private:
  void read_table();
  void follow_move(const std::string& folder);

  std::string name_;
  std::function<std::string(Index offset, Index count)> text_at_;
  std::string table_;
  std::string first_folder_;
  std::string new_folder_;  ///< Empty unless the files have moved there.
  std::vector<Index> block_starts_;
  std::vector<std::string_view> entries_;

  mutable std::mutex mutex_;
  mutable std::map<Index, std::shared_ptr<const std::string>> blocks_;
  mutable Index remembered_bytes_ = 0;
  mutable std::map<Index, std::shared_ptr<const Form>> forms_;
};

/// An index that is being put together.
class Draft {
 public:
  /// Returns its number, which is that of an equal one if there is any.
  [[nodiscard]] Index add_block(std::string_view bytes);
  void add(const Entry& entry);
  /// Adds an entry of other contents, with its blocks.
  void adopt(Entry entry, const std::shared_ptr<const Contents>& from);

  /// About those of the text, and of the memory that it takes.
  [[nodiscard]] Index bytes() const { return bytes_; }
  [[nodiscard]] std::string text(const std::string& folder) const;

 private:
  Index add_text(std::string text);

  std::deque<std::string> blocks_;
  std::unordered_map<std::string_view, Index> numbers_;
  std::vector<std::string> entries_;
  Index bytes_ = 0;
  std::shared_ptr<const Contents> donor_;  ///< The latest, with the numbers that its blocks have here.
  std::unordered_map<Index, Index> adopted_;
};

/// The names under which a catalog keeps a file, and its own folder.
[[nodiscard]] std::string lasting_name(const std::string& name);
[[nodiscard]] std::string folder_of(const std::string& catalog);

}  // namespace eofkit::io::catalog
