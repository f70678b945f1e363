// The stamps of a ByteSource, by its name.
#pragma once

#include "io/bytes/byte_source.hpp"

namespace eofkit::io {

[[nodiscard]] inline std::uint64_t stamp_of(const std::string& name, bool deep = false) {
  return open_bytes(name)->stamp(deep);
}

[[nodiscard]] inline std::string lasting_stamp_of(const std::string& name) {
  return open_bytes(name)->lasting_stamp();
}

}  // namespace eofkit::io
