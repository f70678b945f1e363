#pragma once

#include <deque>
#include <memory>
#include <mutex>

#include "dataset/field.hpp"

namespace eofkit::read {

/// The field's array in each file, opened on demand. Only the last few stay open, so any number of files can
/// be read under a low limit on descriptors. Shared by a rank's threads.
class OpenArrays {
 public:
  /// `first`, if given, is the first file's array, already open.
  explicit OpenArrays(const dataset::Field& field, std::shared_ptr<const storage::Array> first = nullptr);

  [[nodiscard]] const dataset::Field& field() const { return field_; }
  [[nodiscard]] std::shared_ptr<const storage::Array> of(Index file);
  /// How many times a file has been opened.
  [[nodiscard]] Index opens() const { return opens_; }

 private:
  struct Entry {
    Index file;
    std::shared_ptr<const storage::Array> array;
  };

  const dataset::Field& field_;
  std::mutex mutex_;
  std::deque<Entry> recent_;
  Index opens_ = 0;
};

}  // namespace eofkit::read
