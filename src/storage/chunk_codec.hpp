// The HDF5 filters that eofkit undoes itself: several times faster than through the library, and in threads.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/index.hpp"

namespace eofkit::storage {

enum class Filter : std::uint8_t { deflate, shuffle, fletcher32 };

struct ChunkFormat {
  std::vector<Filter> filters;  ///< In the order in which the writer applied them.
  Index value_size = 1;
  Index decoded_size = 0;  ///< Bytes.
};

/// Decodes the first `size` bytes of `bytes`, with `spare` as scratch, and returns the result, which lies in
/// one of the two. Bit i of `skipped` says that filter i was not applied. Throws an input error if a
/// checksum, the compressed stream or the size is wrong.
[[nodiscard]] std::span<const std::byte> decode_chunk(const ChunkFormat& format, std::uint32_t skipped,
                                                      Index size, std::vector<std::byte>& bytes,
                                                      std::vector<std::byte>& spare);

}  // namespace eofkit::storage
