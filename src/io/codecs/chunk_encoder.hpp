// The reverse of chunk_codec.hpp, for the codecs that eofkit writes.
#pragma once

#include <memory>
#include <optional>

#include "io/codecs/chunk_codec.hpp"

struct libdeflate_compressor;

namespace eofkit::io {

struct Compression {
  std::optional<Codec> codec;  ///< Deflate, gzip, zstd or blosc (with LZ4, and its own shuffle), if any.
  int level = 1;
  bool shuffles = false;  ///< Before the codec.
};

/// One for each thread. It holds two buffers of about a chunk.
class ChunkEncoder {
 public:
  ChunkEncoder(Compression compression, Index value_size);

  /// The result is valid until the next call, and may be `chunk` itself.
  [[nodiscard]] std::span<const std::byte> encode(std::span<const std::byte> chunk);

 private:
  [[nodiscard]] std::size_t compress(std::span<const std::byte> plain, std::span<std::byte> room) const;

  Compression compression_;
  Index value_size_;
  std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> deflater_;
  std::vector<std::byte> shuffled_;
  std::vector<std::byte> encoded_;
};

/// What an encoder holds besides its two buffers.
[[nodiscard]] double encoder_state_bytes(Compression compression, Index chunk_bytes);

}  // namespace eofkit::io
