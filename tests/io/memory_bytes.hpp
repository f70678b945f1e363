#pragma once

#include <map>
#include <set>

#include "io/bytes/byte_source.hpp"

namespace eofkit::test {

/// A source that no file system holds. It delivers each batch backwards, as a server might, and gives the
/// buffer the exact size of what was read, so that a sanitizer sees any read past that. For one thread.
class MemoryBytes final : public io::ByteSource {
 public:
  using Files = std::map<std::string, std::string>;  ///< By key. A source that is one file has the empty key.

  explicit MemoryBytes(Files files, std::string name = "memory")
      : ByteSource(std::move(name)), files_(std::move(files)) {}

  [[nodiscard]] bool has(const std::string& key) const override {
    return key.empty() || files_.contains(key);
  }
  [[nodiscard]] bool is_folder() const override { return !files_.contains(""); }
  [[nodiscard]] Index size() const override { return std::ssize(files_.at("")); }
  [[nodiscard]] std::uint64_t stamp(bool /*deep*/) const override {
    return reinterpret_cast<std::uintptr_t>(this);
  }
  [[nodiscard]] std::string lasting_stamp() const override { return "constant"; }

  [[nodiscard]] std::vector<std::string> list(const std::string& prefix) const override {
    std::set<std::string> names;
    for (const auto& [key, contents] : files_) {
      if (!key.starts_with(prefix) || key[prefix.size()] == '/') continue;
      const std::string rest = key.substr(prefix.size());
      names.insert(rest.substr(0, std::min(rest.find('/'), rest.size()) + 1));
    }
    return {names.begin(), names.end()};
  }

  void read(std::span<const io::ByteRange> batch, std::vector<std::byte>& buffer,
            const Arrival& arrived) const override {
    largest_batch = std::max(largest_batch, std::ssize(batch));
    for (Index i = std::ssize(batch) - 1; i >= 0; --i) {
      const auto file = files_.find(batch[i].key);
      if (file == files_.end()) {
        arrived(i, std::nullopt);
        continue;
      }
      const Range range = batch[i].within(std::ssize(file->second));
      const auto bytes = std::as_bytes(std::span(file->second)).subspan(range.begin, range.size());
      if (batch[i].place == nullptr) buffer = std::vector<std::byte>(bytes.size());
      std::ranges::copy(bytes, batch[i].place == nullptr ? buffer.data() : batch[i].place);
      arrived(i, std::ssize(file->second));
    }
  }

  mutable Index largest_batch = 0;

 private:
  Files files_;
};

[[nodiscard]] inline std::shared_ptr<const MemoryBytes> in_memory(std::string_view contents,
                                                                  const std::string& key = "") {
  return std::make_shared<MemoryBytes>(MemoryBytes::Files{{key, std::string(contents)}});
}

}  // namespace eofkit::test
