#include "io/codecs/chunk_codec.hpp"

#include "core/vectorised.hpp"
#include "io/codecs/checksum.hpp"
#include "io/codecs/decompress.hpp"
#include "io/stored_type.hpp"

namespace eofkit::io {
namespace {

template <Index width>
EOFKIT_VECTORISED void interleave_planes(const std::byte* __restrict planes, std::byte* __restrict values,
                                         Index count) {
  for (Index i = 0; i < count; ++i) {
    for (Index plane = 0; plane < width; ++plane) values[i * width + plane] = planes[plane * count + i];
  }
}

/// A shuffled chunk holds every value's first byte, then every second byte, and so on. Bytes that do not
/// make a whole value follow as they are.
void unshuffle(std::span<const std::byte> shuffled, Index width, std::byte* values) {
  const Index count = width > 1 ? std::ssize(shuffled) / width : 0;
  switch (width) {
    case 2: interleave_planes<2>(shuffled.data(), values, count); break;
    case 4: interleave_planes<4>(shuffled.data(), values, count); break;
    case 8: interleave_planes<8>(shuffled.data(), values, count); break;
    default:
      for (Index at = 0; at < count * width; ++at) values[at] = shuffled[at % width * count + at / width];
  }
  std::ranges::copy(shuffled.subspan(count * width), values + count * width);
}

/// The most bytes that the first `count` filters make of a chunk.
Index size_after(const ChunkFormat& format, Index count) {
  const bool compresses = std::any_of(format.filters.begin(), format.filters.begin() + count,
                                      [](Filter filter) { return is_compression(filter.codec); });
  return compresses ? format.largest_encoded_size() : format.decoded_size + count * checksum_size;
}

}  // namespace

std::span<const std::byte> decode_chunk(const ChunkFormat& format, std::uint32_t skipped, Index size,
                                        std::vector<std::byte>& bytes, std::vector<std::byte>& spare) {
  for (Index i = std::ssize(format.filters) - 1; i >= 0; --i) {
    if ((skipped >> i & 1U) != 0) continue;
    const Filter filter = format.filters[i];
    const std::span<const std::byte> encoded = std::span(bytes).first(size);
    if (is_compression(filter.codec)) {
      size = decompress(filter.codec, encoded, size_after(format, i), spare);
      bytes.swap(spare);
    } else if (filter.codec == Codec::shuffle) {
      unshuffle(encoded, filter.width, room_for(size, spare).data());
      bytes.swap(spare);
    } else {
      (filter.codec == Codec::crc32c ? verify_crc32c : verify_fletcher32)(encoded);
      size -= checksum_size;
    }
  }
  if (size > format.decoded_size || (size < format.decoded_size && !format.may_be_smaller))
    throw input_error("it holds {} bytes and not {}", size, format.decoded_size);
  return std::span(bytes).first(size);
}

}  // namespace eofkit::io
