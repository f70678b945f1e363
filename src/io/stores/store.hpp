// Zarr stores that are kept in one file.
#pragma once

#include <algorithm>

#include "io/bytes/byte_source.hpp"

namespace eofkit::io {

/// A folder whose keys are held in memory, as the member `key` of each entry. It changes with its file.
template <class Entry>
class KeyedStore : public ByteSource {
 public:
  /// Of entries with one key, the last counts.
  KeyedStore(std::shared_ptr<const ByteSource> file, std::vector<Entry> entries)
      : ByteSource(file->name()), file_(std::move(file)), entries_(std::move(entries)) {
    std::ranges::stable_sort(entries_, {}, &Entry::key);
    const auto same_key = [](const Entry& a, const Entry& b) { return a.key == b.key; };
    entries_.erase(entries_.begin(), std::unique(entries_.rbegin(), entries_.rend(), same_key).base());
  }

  [[nodiscard]] bool has(const std::string& key) const override {
    return key.empty() || find(key) != nullptr;
  }
  [[nodiscard]] bool is_folder() const override { return true; }
  [[nodiscard]] Index size() const override { return file_->size(); }
  [[nodiscard]] std::uint64_t stamp(bool deep) const override { return file_->stamp(deep); }
  [[nodiscard]] std::string lasting_stamp() const override { return file_->lasting_stamp(); }

  [[nodiscard]] std::vector<std::string> list(const std::string& prefix) const override {
    std::vector<std::string> names;
    for (auto entry = first_from(prefix); entry != entries_.end() && entry->key.starts_with(prefix);) {
      const std::size_t slash = entry->key.find('/', prefix.size());
      const bool is_file = slash == std::string::npos;
      names.push_back(entry->key.substr(prefix.size(), is_file ? slash : slash + 1 - prefix.size()));
      entry = is_file ? entry + 1 : first_from(entry->key.substr(0, slash) + char{'/' + 1});
    }
    return names;
  }

 protected:
  [[nodiscard]] const ByteSource& file() const { return *file_; }

  [[nodiscard]] const Entry* find(const std::string& key) const {
    const auto found = first_from(key);
    return found != entries_.end() && found->key == key ? &*found : nullptr;
  }

 private:
  [[nodiscard]] auto first_from(const std::string& key) const {
    return std::ranges::lower_bound(entries_, key, {}, &Entry::key);
  }

  std::shared_ptr<const ByteSource> file_;
  std::vector<Entry> entries_;
};

/// Copies what `range` asks of a key's contents to where it should go.
inline void hand_over(std::span<const std::byte> contents, const ByteRange& range,
                      std::vector<std::byte>& buffer) {
  const Range part = range.within(std::ssize(contents));
  std::ranges::copy(contents.subspan(part.begin, part.size()),
                    range.place != nullptr ? range.place : room_for(part.size(), buffer).data());
}

[[nodiscard]] bool starts_like_zip(const ByteSource& file);
/// The store in a zip archive, at its top or in its only folder. Members that are read whole are checked
/// against their CRC.
[[nodiscard]] std::shared_ptr<const ByteSource> open_zipped_store(std::shared_ptr<const ByteSource> file);

[[nodiscard]] bool starts_like_json(const ByteSource& file);
/// The store that kerchunk references describe. A key whose target is missing is an error.
[[nodiscard]] std::shared_ptr<const ByteSource> open_referenced_store(std::shared_ptr<const ByteSource> file);

}  // namespace eofkit::io
