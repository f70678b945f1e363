// Kerchunk's reference files, in versions 0 and 1.
#pragma once

#include "io/bytes/byte_source.hpp"

namespace eofkit::io {

struct Reference {
  enum class Kind : std::uint8_t { held, part, whole };

  std::string key;
  Kind kind = Kind::held;
  std::uint32_t target = 0;  ///< Unless the value is held.
  Range bytes;               ///< Of a part of the target, or of the held text.
};

struct References {
  std::vector<Reference> entries;
  std::vector<std::string> targets;  ///< As `open_bytes` takes them.
  std::string held;                  ///< The values that stand in the file itself, one after another.
};

/// Relative targets start at the file's folder. If the file is on a server, so are all its targets, or this
/// throws. No target is looked at. A few bytes of `gen` can claim any number of references, so those are
/// limited.
[[nodiscard]] References read_references(const ByteSource& file, Index most_generated = 10'000'000);

/// The targets of an input that is a `.json` of references. None for any other input, or a damaged one.
[[nodiscard]] std::vector<std::string> files_referenced_by(const std::string& name);

}  // namespace eofkit::io
