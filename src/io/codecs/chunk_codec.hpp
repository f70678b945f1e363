// The HDF5 filters and Zarr codecs that eofkit undoes itself. For HDF5 that is several times faster than
// through the library, and runs in threads.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/index.hpp"

namespace eofkit::io {

/// `deflate` has zlib's wrapper, `lz4` is one block after its decoded size, and `lzf` is h5py's bare stream.
enum class Codec : std::uint8_t { deflate, gzip, zstd, blosc, lz4, lzf, shuffle, fletcher32, crc32c };

[[nodiscard]] constexpr bool is_compression(Codec codec) { return codec < Codec::shuffle; }

struct Filter {
  Codec codec = Codec::deflate;
  Index width = 1;  ///< The bytes in each value that was shuffled.
};

struct ChunkFormat {
  std::vector<Filter> filters;  ///< In the order in which the writer applied them; at most 32.
  Index decoded_size = 0;       ///< Bytes.
  bool may_be_smaller = false;  ///< For strings, whose size is only bounded.

  /// No writer makes a chunk larger than this.
  [[nodiscard]] Index largest_encoded_size() const { return 2 * decoded_size + kibibyte; }
};

/// Decodes the first `size` bytes of `bytes`, with `spare` as scratch, and returns the result, which lies in
/// `bytes`. Bit i of `skipped` says that filter i was not applied. Throws an input error if a checksum, the
/// compressed stream or the size is wrong.
[[nodiscard]] std::span<const std::byte> decode_chunk(const ChunkFormat& format, std::uint32_t skipped,
                                                      Index size, std::vector<std::byte>& bytes,
                                                      std::vector<std::byte>& spare);

}  // namespace eofkit::io
