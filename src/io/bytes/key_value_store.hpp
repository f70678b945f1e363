#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "core/index.hpp"

namespace eofkit::io {

/// Bytes under keys such as "ocean/thetao/c/0/0", for any number of threads at once.
///
/// Both reads return the size of the whole value, or nothing if the key is absent; any other fault throws.
/// They put their bytes at the start of `buffer`, which grows only for bytes that the value really has.
class KeyValueStore {
 public:
  virtual ~KeyValueStore() = default;

  /// Reads the value, unless it is larger than `limit`.
  [[nodiscard]] virtual std::optional<Index> get(const std::string& key, Index limit,
                                                 std::vector<std::byte>& buffer) const = 0;

  /// Reads `count` bytes, unless the value lacks some of them. A negative `offset` counts from the end.
  [[nodiscard]] virtual std::optional<Index> get_range(const std::string& key, Index offset, Index count,
                                                       std::vector<std::byte>& buffer) const = 0;

  /// Each name for which there may be keys that start with `prefix`, that name and a slash. `prefix` is
  /// empty or ends in a slash.
  [[nodiscard]] virtual std::vector<std::string> list(const std::string& prefix) const = 0;
};

}  // namespace eofkit::io
