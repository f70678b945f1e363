#pragma once

#include <deque>
#include <memory>
#include <mutex>

#include "dataset/catalog/selected_variable.hpp"

namespace eofkit::load {

/// The field's array in each file, opened on demand. Only the last few stay open, so any number of files can
/// be read under a low limit on descriptors. Shared by a rank's threads.
class OpenArrays {
 public:
  /// `first`, if given, is the first file's array, already open.
  explicit OpenArrays(const dataset::Field& field, std::shared_ptr<const io::Array> first = nullptr);

  explicit OpenArrays(const dataset::SelectedVariable& selected);

  [[nodiscard]] const dataset::Field& field() const { return field_; }
  [[nodiscard]] std::shared_ptr<const io::Array> of(Index file);
  /// How many times a file has been opened.
  [[nodiscard]] Index opens() const { return opens_; }

 private:
  struct Entry {
    Index file;
    std::shared_ptr<const io::Array> array;
  };

  const dataset::Field& field_;
  std::function<std::shared_ptr<const io::Array>(Index file)> open_;
  std::mutex mutex_;
  std::deque<Entry> recent_;
  Index opens_ = 0;
};

/// What the libraries hold for the open files of a field with this many.
[[nodiscard]] double open_files_bytes(Index files);

/// What one thread holds to decode any chunk of these files.
[[nodiscard]] double decoding_bytes(std::span<const dataset::SourceFile> files);

}  // namespace eofkit::load
