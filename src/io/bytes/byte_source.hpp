// Where an input's bytes are. Formats know no more of that than this.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/index.hpp"

namespace eofkit::io {

/// The end of every message about a file whose bytes are wrong.
inline constexpr const char* replace_the_file = "Copy or download the file again.";

struct ByteRange {
  std::string
      key;  ///< A file within a folder, such as "ocean/thetao/c/0/0". Empty if the source is one file.
  /// A negative one counts from the end. With none, the range is the whole file, or nothing if that has more
  /// than `count` bytes.
  std::optional<Index> offset;
  Index count = 0;
  std::byte* place = nullptr;  ///< Where the bytes go, if not to the start of the read's buffer.

  /// What it stands for in a file of this size. Throws an input error if the file is too short.
  [[nodiscard]] Range within(Index file_size) const;
};

/// A file or a folder, for any number of threads at once. Errors give the cause and any key; the caller adds
/// the source's name.
class ByteSource {
 public:
  /// Gets a range's number in its batch, and the size of its whole file, or nothing if the key is absent. It
  /// may do as it likes with the buffer.
  using Arrival = std::function<void(Index number, std::optional<Index> file_size)>;

  explicit ByteSource(std::string name) : name_(std::move(name)) {}
  virtual ~ByteSource() = default;

  [[nodiscard]] const std::string& name() const { return name_; }
  /// These two are false for what cannot be looked at. The empty key stands for the source itself.
  [[nodiscard]] virtual bool has(const std::string& key) const = 0;
  [[nodiscard]] virtual bool is_folder() const = 0;
  /// Of a source that is one file.
  [[nodiscard]] virtual Index size() const = 0;
  /// The names under `prefix`, which is empty or ends in a slash, as do the names of folders.
  [[nodiscard]] virtual std::vector<std::string> list(const std::string& prefix) const = 0;

  /// Fetches the ranges in any order, or several at once, and hands them over one at a time in this thread.
  /// `buffer` grows only for bytes that a file really has.
  virtual void read(std::span<const ByteRange> batch, std::vector<std::byte>& buffer,
                    const Arrival& arrived) const = 0;
  /// Advice that these will soon be read. It does not wait, and only a server heeds it.
  virtual void expect(std::span<const ByteRange> /*batch*/) const {}

  /// A number that changes when the source is written, replaced or deleted; 0 if there is none. For a folder,
  /// it follows the names in it, and with `deep` every file and folder within.
  [[nodiscard]] virtual std::uint64_t stamp(bool deep) const = 0;
  /// A stamp that is the same on any node, and in a copy that keeps times. Empty if there is no source.
  [[nodiscard]] virtual std::string lasting_stamp() const = 0;
  /// Of a file that the system has open, so that a library can lock it. Otherwise -1.
  [[nodiscard]] virtual int descriptor() const { return -1; }

  /// Batches of one. `fill` gets all its bytes or throws, and `text_at` as many as the file has.
  void fill(Index offset, std::span<std::byte> bytes) const;
  [[nodiscard]] std::string text_at(Index offset, Index count) const;
  [[nodiscard]] std::optional<Index> fetch(const ByteRange& range, std::vector<std::byte>& buffer) const;

 private:
  std::string name_;
};

/// Picks the kind of source by its name, and does not touch it yet.
[[nodiscard]] std::shared_ptr<const ByteSource> open_bytes(const std::string& name);

/// Gathers ranges, each with a note of what it is for, and reads them a few hundred at a time.
template <class Note>
class Batch {
 public:
  using Arrival = std::function<void(const Note&, std::optional<Index> file_size)>;

  /// `source` is used only if a range is added.
  Batch(const ByteSource* source, std::vector<std::byte>& buffer, Arrival arrived)
      : source_(source), buffer_(buffer), arrived_(std::move(arrived)) {}

  void add(ByteRange&& range, Note note) {
    ranges_.push_back(std::move(range));
    notes_.push_back(std::move(note));
    if (ranges_.size() == 256) finish();
  }

  void finish() {
    if (ranges_.empty()) return;
    source_->read(ranges_, buffer_, [&](Index i, std::optional<Index> size) { arrived_(notes_[i], size); });
    ranges_.clear();
    notes_.clear();
  }

 private:
  const ByteSource* source_;
  std::vector<std::byte>& buffer_;
  Arrival arrived_;
  std::vector<ByteRange> ranges_;
  std::vector<Note> notes_;
};

/// The first `size` bytes of a scratch buffer, which grows if it must and then loses its contents.
[[nodiscard]] inline std::span<std::byte> room_for(Index size, std::vector<std::byte>& buffer) {
  if (std::ssize(buffer) < size) {
    buffer.clear();
    buffer.resize(size);
  }
  return std::span(buffer).first(size);
}

}  // namespace eofkit::io
