// The central directory of a zip archive, after PKWARE's APPNOTE 6.3, with Zip64.
#pragma once

#include "io/bytes/byte_source.hpp"

namespace eofkit::io {

struct ZipMember {
  static constexpr int stored = 0;
  static constexpr int deflated = 8;
  static constexpr Index header_size = 30;  ///< Of the local header, without its name and extra fields.

  std::string key;
  Range record;  ///< From its local header to the next one, or to the directory.
  Index packed_size = 0;
  Index size = 0;
  std::uint32_t crc = 0;
  int method = stored;
  bool is_encrypted = false;
};

/// The files, in the directory's order, with slashes in their names. Each record has room for its data.
[[nodiscard]] std::vector<ZipMember> read_zip_directory(const ByteSource& archive);

/// The bytes before the data, by the local header that starts `record`.
[[nodiscard]] Index zip_header_size(const ZipMember& member, std::span<const std::byte> record);

}  // namespace eofkit::io
