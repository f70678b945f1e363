#include "io/codecs/decompress.hpp"

#include <algorithm>
#include <memory>
#include <new>

#include <blosc.h>
#include <libdeflate.h>
#include <lz4.h>
#include <zstd.h>

#include "io/stored_type.hpp"

namespace eofkit::io {
namespace {

using Stream = std::span<const std::byte>;

// The most bytes that one byte of each format can stand for. Blosc's best inner format is zstd.
constexpr Index deflate_ratio = 1032;
constexpr Index zstd_ratio = 32768;
constexpr Index lz4_ratio = 255;
constexpr Index lzf_ratio = 88;

void check_valid(bool is_valid, const char* format) {
  if (!is_valid) throw input_error("its compressed data ({}) is not valid", format);
}

/// The size that a stream gives for its own contents, once it is known to be possible.
Index declared_size(std::uint64_t size, Index possible, Index limit, const char* format) {
  check_valid(std::cmp_less_equal(size, possible), format);
  if (std::cmp_greater(size, limit)) throw input_error("it holds {} bytes, which is too many", size);
  return static_cast<Index>(size);
}

Index inflate(Codec codec, Stream stream, Index limit, std::vector<std::byte>& result) {
  thread_local const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> state(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!state) throw std::bad_alloc();
  const auto room = room_for(std::min(limit, deflate_ratio * std::ssize(stream)), result);
  const auto run = codec == Codec::gzip ? libdeflate_gzip_decompress : libdeflate_zlib_decompress;
  std::size_t size = 0;
  const auto status = run(state.get(), stream.data(), stream.size(), room.data(), room.size(), &size);
  if (status == LIBDEFLATE_INSUFFICIENT_SPACE) throw input_error("it holds too many bytes");
  check_valid(status == LIBDEFLATE_SUCCESS, codec == Codec::gzip ? "gzip" : "deflate");
  return static_cast<Index>(size);
}

Index decompress_zstd(Stream stream, Index limit, std::vector<std::byte>& result) {
  thread_local const std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> state(ZSTD_createDCtx(),
                                                                                   ZSTD_freeDCtx);
  if (!state) throw std::bad_alloc();
  // A stream may be several frames, and a frame need not give its size.
  const std::size_t first_frame = ZSTD_findFrameCompressedSize(stream.data(), stream.size());
  check_valid(ZSTD_isError(first_frame) == 0, "zstd");
  const std::uint64_t declared = ZSTD_getFrameContentSize(stream.data(), stream.size());
  const Index possible = zstd_ratio * std::ssize(stream);
  const bool is_sized = first_frame == stream.size() && declared != ZSTD_CONTENTSIZE_UNKNOWN;
  const auto room = room_for(
      is_sized ? declared_size(declared, possible, limit, "zstd") : std::min(limit, possible), result);
  const std::size_t size =
      ZSTD_decompressDCtx(state.get(), room.data(), room.size(), stream.data(), stream.size());
  check_valid(ZSTD_isError(size) == 0, "zstd");
  return static_cast<Index>(size);
}

Index decompress_blosc(Stream stream, Index limit, std::vector<std::byte>& result) {
  std::size_t declared = 0;
  check_valid(blosc_cbuffer_validate(stream.data(), stream.size(), &declared) == 0, "blosc");
  const Index size = declared_size(declared, zstd_ratio * std::ssize(stream), limit, "blosc");
  check_valid(blosc_decompress_ctx(stream.data(), room_for(size, result).data(), size, 1) == size, "blosc");
  return size;
}

Index decompress_lz4(Stream stream, Index limit, std::vector<std::byte>& result) {
  constexpr Index header = bytes_of<std::uint32_t>;
  check_valid(std::ssize(stream) > header && std::in_range<int>(stream.size()), "lz4");
  const Stream block = stream.subspan(header);
  const Index possible = std::min<Index>(lz4_ratio * std::ssize(block), LZ4_MAX_INPUT_SIZE);
  const Index size = declared_size(read_integer<std::uint32_t>(stream.data()), possible, limit, "lz4");
  const int found = LZ4_decompress_safe(reinterpret_cast<const char*>(block.data()),
                                        reinterpret_cast<char*>(room_for(size, result).data()),
                                        narrow<int>(block.size()), narrow<int>(size));
  check_valid(found == size, "lz4");
  return size;
}

/// A control byte below 32 starts that many literals and one more. Any other holds the length of a repeat in
/// its top three bits, which at 7 go on in a second byte, and in the rest the high bits of its distance.
Index decompress_lzf(Stream stream, Index limit, std::vector<std::byte>& result) {
  const auto room = room_for(std::min(limit, lzf_ratio * std::ssize(stream)), result);
  const auto take = [&](Index count) {
    check_valid(count <= std::ssize(stream), "lzf");
    return std::exchange(stream, stream.subspan(count)).first(count);
  };
  const auto next = [&] { return std::to_integer<Index>(take(1)[0]); };
  Index size = 0;
  while (!stream.empty()) {
    const Index control = next();
    const Index length = control < 32 ? control + 1 : control / 32 + (control / 32 == 7 ? next() : 0) + 2;
    if (length > std::ssize(room) - size) throw input_error("it holds too many bytes");
    if (control < 32) {
      std::ranges::copy(take(length), &room[size]);
    } else {
      const Index distance = control % 32 * 256 + next() + 1;
      check_valid(distance <= size, "lzf");
      for (Index i = size; i < size + length; ++i) room[i] = room[i - distance];  // They may overlap.
    }
    size += length;
  }
  return size;
}

}  // namespace

Index decompress(Codec codec, Stream stream, Index limit, std::vector<std::byte>& result) {
  require(is_compression(codec), "a codec that compresses");
  if (stream.empty()) throw input_error("it is empty");
  switch (codec) {
    case Codec::zstd: return decompress_zstd(stream, limit, result);
    case Codec::blosc: return decompress_blosc(stream, limit, result);
    case Codec::lz4: return decompress_lz4(stream, limit, result);
    case Codec::lzf: return decompress_lzf(stream, limit, result);
    default: return inflate(codec, stream, limit, result);
  }
}

}  // namespace eofkit::io
