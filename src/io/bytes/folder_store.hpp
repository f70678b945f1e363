#pragma once

#include "io/bytes/key_value_store.hpp"

namespace eofkit::io {

/// The files under a folder, with their relative paths as keys. No descriptor outlives a call.
class FolderStore final : public KeyValueStore {
 public:
  explicit FolderStore(const std::string& folder) : root_(folder + '/') {}

  [[nodiscard]] std::optional<Index> get(const std::string& key, Index limit,
                                         std::vector<std::byte>& buffer) const override;
  [[nodiscard]] std::optional<Index> get_range(const std::string& key, Index offset, Index count,
                                               std::vector<std::byte>& buffer) const override;
  [[nodiscard]] std::vector<std::string> list(const std::string& prefix) const override;

 private:
  std::string root_;
};

}  // namespace eofkit::io
