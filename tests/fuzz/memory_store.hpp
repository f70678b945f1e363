#pragma once

#include <map>
#include <set>

#include "io/bytes/key_value_store.hpp"

namespace eofkit::fuzz {

/// Gives each buffer the exact size of what was read, so that the sanitizer sees any read past that.
class MemoryStore final : public io::KeyValueStore {
 public:
  using Values = std::map<std::string, std::string_view>;

  explicit MemoryStore(Values values) : values_(std::move(values)) {}

  [[nodiscard]] std::optional<Index> get(const std::string& key, Index limit,
                                         std::vector<std::byte>& buffer) const override {
    const std::optional<Index> size = get_range(key, 0, 0, buffer);
    return size && *size <= limit ? get_range(key, 0, *size, buffer) : size;
  }

  [[nodiscard]] std::optional<Index> get_range(const std::string& key, Index offset, Index count,
                                               std::vector<std::byte>& buffer) const override {
    const auto found = values_.find(key);
    if (found == values_.end()) return std::nullopt;
    const auto* bytes = reinterpret_cast<const std::byte*>(found->second.data());
    const Index size = std::ssize(found->second);
    const Index begin = offset < 0 ? size + offset : offset;
    if (begin >= 0 && count <= size - begin) buffer = std::vector(bytes + begin, bytes + begin + count);
    return size;
  }

  [[nodiscard]] std::vector<std::string> list(const std::string& prefix) const override {
    std::set<std::string> names;
    for (const auto& [key, value] : values_) {
      const std::size_t slash = key.find('/', prefix.size());
      if (key.starts_with(prefix) && slash != std::string::npos && slash > prefix.size())
        names.insert(key.substr(prefix.size(), slash - prefix.size()));
    }
    return {names.begin(), names.end()};
  }

 private:
  Values values_;
};

}  // namespace eofkit::fuzz
