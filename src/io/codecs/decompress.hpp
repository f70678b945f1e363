#pragma once

#include "io/codecs/chunk_codec.hpp"

namespace eofkit::io {

/// Decompresses to the start of `result` and returns the size. Throws an input error if the stream is not
/// valid or holds more than `limit` bytes. `result` grows no further than the stream could fill it, so a
/// few bytes cannot claim much memory. Checksums within the stream are verified.
[[nodiscard]] Index decompress(Codec codec, std::span<const std::byte> stream, Index limit,
                               std::vector<std::byte>& result);

}  // namespace eofkit::io
