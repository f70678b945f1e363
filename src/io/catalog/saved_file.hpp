// A file as its catalog remembers it.
#pragma once

#include <atomic>

#include "io/catalog/catalog_text.hpp"

namespace eofkit::io::catalog {

/// Its header, times and grid come from the catalog. Only a read of other values touches the file, and that
/// throws an input error if the file has changed. Of a GRIB file, the catalog has only the messages, which
/// are assembled.
class SavedFile final : public File, public std::enable_shared_from_this<SavedFile> {
 public:
  SavedFile(std::shared_ptr<const Contents> contents, Index number)
      : contents_(std::move(contents)), number_(number) {}

  /// The one that is mounted under this name, or null.
  [[nodiscard]] static std::shared_ptr<const SavedFile> find(const std::string& name);

  [[nodiscard]] Schema schema() const override;
  [[nodiscard]] std::unique_ptr<Array> open(const std::string& variable) const override;

  [[nodiscard]] const Contents& contents() const { return *contents_; }
  [[nodiscard]] Index number() const { return number_; }
  [[nodiscard]] bool is_grib() const { return contents_->is_grib(number_); }
  [[nodiscard]] Entry entry() const { return contents_->entry(number_); }

  /// Whether values that are not common to its kind have been read since the last call.
  [[nodiscard]] bool take_own_reads() const { return has_own_reads_.exchange(false); }
  /// Whether the file itself has been read.
  [[nodiscard]] bool was_touched() const { return was_touched_; }
  /// Throws an input error unless the file is as it was.
  void check_unchanged() const;
  /// For a reader of the file itself: the same, but only the first time.
  void touch() const;

 private:
  class SavedArray;

  std::shared_ptr<const Contents> contents_;
  Index number_;
  mutable std::atomic<bool> has_own_reads_ = false;
  mutable std::atomic<bool> was_touched_ = false;
};

}  // namespace eofkit::io::catalog
