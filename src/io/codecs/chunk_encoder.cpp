#include "io/codecs/chunk_encoder.hpp"

#include <array>

#include <blosc.h>
#include <isa-l/igzip_lib.h>
#include <libdeflate.h>
#include <zstd.h>

#include "core/vectorised.hpp"
#include "io/stored_type.hpp"

namespace eofkit::io {
namespace {

template <Index width>
EOFKIT_VECTORISED void split_planes(const std::byte* __restrict values, std::byte* __restrict planes,
                                    Index count) {
  for (Index i = 0; i < count; ++i) {
    for (Index plane = 0; plane < width; ++plane) planes[plane * count + i] = values[i * width + plane];
  }
}

bool is_deflate(Compression compression) {
  return compression.codec == Codec::deflate || compression.codec == Codec::gzip;
}

/// Level 1, which ISA-L does much faster than libdeflate. It has no higher levels worth their time.
std::size_t deflate_fast(std::span<const std::byte> plain, std::span<std::byte> room, bool as_gzip) {
  const auto stream = std::make_unique_for_overwrite<isal_zstream>();
  const auto tables = std::make_unique_for_overwrite<std::array<std::uint8_t, ISAL_DEF_LVL1_DEFAULT>>();
  isal_deflate_stateless_init(stream.get());
  stream->level = 1;
  stream->level_buf = tables->data();
  stream->level_buf_size = ISAL_DEF_LVL1_DEFAULT;
  stream->gzip_flag = as_gzip ? IGZIP_GZIP : IGZIP_ZLIB;
  stream->end_of_stream = 1;
  stream->next_in = reinterpret_cast<std::uint8_t*>(const_cast<std::byte*>(plain.data()));
  stream->avail_in = narrow<std::uint32_t>(plain.size());
  stream->next_out = reinterpret_cast<std::uint8_t*>(room.data());
  stream->avail_out = narrow<std::uint32_t>(room.size());
  return isal_deflate_stateless(stream.get()) == COMP_OK ? stream->total_out : 0;
}

}  // namespace

ChunkEncoder::ChunkEncoder(Compression compression, Index value_size)
    : compression_(compression), value_size_(value_size), deflater_(nullptr, libdeflate_free_compressor) {
  if (!is_deflate(compression) || compression.level == 1) return;
  deflater_.reset(libdeflate_alloc_compressor(compression.level));
  if (!deflater_) throw std::bad_alloc();
}

std::span<const std::byte> ChunkEncoder::encode(std::span<const std::byte> chunk) {
  if (!compression_.codec) return chunk;
  const Index size = std::ssize(chunk);
  if (compression_.shuffles && value_size_ > 1) {
    const std::span<std::byte> planes = room_for(size, shuffled_);
    (value_size_ == 2   ? split_planes<2>
     : value_size_ == 4 ? split_planes<4>
                        : split_planes<8>)(chunk.data(), planes.data(), size / value_size_);
    chunk = planes;
  }
  const std::span<std::byte> room = room_for(size + size / 64 + kibibyte, encoded_);
  const std::size_t used = compress(chunk, room);
  if (used == 0 || used > room.size()) throw failure("a chunk of {} bytes could not be compressed.", size);
  return room.first(used);
}

/// The libraries report a failure as 0, or as a negative number.
std::size_t ChunkEncoder::compress(std::span<const std::byte> plain, std::span<std::byte> room) const {
  if (deflater_) {
    return (compression_.codec == Codec::gzip ? libdeflate_gzip_compress : libdeflate_zlib_compress)(
        deflater_.get(), plain.data(), plain.size(), room.data(), room.size());
  }
  if (is_deflate(compression_)) return deflate_fast(plain, room, compression_.codec == Codec::gzip);
  if (compression_.codec == Codec::zstd)
    return ZSTD_compress(room.data(), room.size(), plain.data(), plain.size(), compression_.level);
  return blosc_compress_ctx(compression_.level, BLOSC_SHUFFLE, value_size_, plain.size(), plain.data(),
                            room.data(), room.size(), "lz4", 0, 1);
}

double encoder_state_bytes(Compression compression, Index chunk_bytes) {
  if (compression.codec != Codec::zstd) return 2.0 * mebibyte;
  // Its tables grow with the level, but are cut down for a small input.
  const double tables = compression.level <= 4 ? 4 : compression.level <= 9 ? 16 : 96;
  return std::min(tables * mebibyte, 2.0 * mebibyte + 24 * real(chunk_bytes));
}

}  // namespace eofkit::io
