#include "storage/chunk_codec.hpp"

#include <memory>
#include <new>

#include <libdeflate.h>

#include "core/vectorised.hpp"

namespace eofkit::storage {
namespace {

constexpr Index checksum_size = 4;

/// Returns the size of the result. The stream's own Adler-32 is verified.
Index inflate(std::span<const std::byte> compressed, std::span<std::byte> result) {
  thread_local const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)>
      decompressor(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!decompressor) throw std::bad_alloc();
  std::size_t size = 0;
  if (libdeflate_zlib_decompress(decompressor.get(), compressed.data(), compressed.size(), result.data(),
                                 result.size(), &size) != LIBDEFLATE_SUCCESS) {
    throw input_error("its compressed data is not valid");
  }
  return static_cast<Index>(size);
}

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
  if (width == 2) interleave_planes<2>(shuffled.data(), values, count);
  if (width == 4) interleave_planes<4>(shuffled.data(), values, count);
  if (width == 8) interleave_planes<8>(shuffled.data(), values, count);
  std::ranges::copy(shuffled.subspan(count * width), values + count * width);
}

struct FletcherSums {
  std::uint64_t words = 0;    ///< Of the big-endian 16-bit words.
  std::uint64_t running = 0;  ///< Of the running totals of that sum.
};

/// Both sums modulo 65535. In a block of n words, word i adds n − i times to the running sum.
EOFKIT_VECTORISED FletcherSums fletcher_sums(std::span<const std::byte> bytes) {
  constexpr std::uint32_t block = 256;  // Keeps a block's sums within 32 bits.
  const auto byte = [&](std::size_t i) { return std::to_integer<std::uint32_t>(bytes[i]); };
  FletcherSums sums;
  for (std::size_t first = 0, count = bytes.size() / 2; first < count; first += block) {
    const auto length = static_cast<std::uint32_t>(std::min<std::size_t>(block, count - first));
    std::uint32_t plain = 0;
    std::uint32_t weighted = 0;
    for (std::size_t i = 0; i < length; ++i) {
      const std::uint32_t word = byte(2 * (first + i)) << 8U | byte(2 * (first + i) + 1);
      plain += word;
      weighted += (length - static_cast<std::uint32_t>(i)) * word;
    }
    sums.running = (sums.running + length * sums.words + weighted) % 65535;
    sums.words = (sums.words + plain) % 65535;
  }
  if (bytes.size() % 2 == 1) {
    sums.words = (sums.words + (byte(bytes.size() - 1) << 8U)) % 65535;
    sums.running = (sums.running + sums.words) % 65535;
  }
  return sums;
}

/// The last four bytes hold the two sums, little-endian; HDF5 before 1.6.3 wrote each the other way round.
void verify_fletcher32(std::span<const std::byte> bytes) {
  if (std::ssize(bytes) < checksum_size) throw input_error("it is too short to hold a checksum");
  const FletcherSums sums = fletcher_sums(bytes.first(bytes.size() - checksum_size));
  const auto stored = [tail = bytes.last(checksum_size)](std::size_t low, std::size_t high) {
    return (std::to_integer<std::uint64_t>(tail[high]) << 8U | std::to_integer<std::uint64_t>(tail[low])) %
           65535;
  };
  const bool matches = (stored(0, 1) == sums.words && stored(2, 3) == sums.running) ||
                       (stored(1, 0) == sums.words && stored(3, 2) == sums.running);
  if (!matches) throw input_error("its checksum does not match");
}

}  // namespace

std::span<const std::byte> decode_chunk(const ChunkFormat& format, std::uint32_t skipped, Index size,
                                        std::vector<std::byte>& bytes, std::vector<std::byte>& spare) {
  for (Index i = std::ssize(format.filters) - 1; i >= 0; --i) {
    if ((skipped >> i & 1U) != 0) continue;
    const std::span<const std::byte> encoded = std::span(bytes).first(size);
    if (format.filters[i] == Filter::fletcher32) {
      verify_fletcher32(encoded);
      size -= checksum_size;
      continue;
    }
    const Index room = std::max(size, format.decoded_size + checksum_size);
    if (std::ssize(spare) < room) spare.resize(room);
    if (format.filters[i] == Filter::deflate) {
      size = inflate(encoded, spare);
    } else {
      unshuffle(encoded, format.value_size, spare.data());
    }
    bytes.swap(spare);
  }
  if (size != format.decoded_size)
    throw input_error("it holds {} bytes and not {}", size, format.decoded_size);
  return std::span(bytes).first(size);
}

}  // namespace eofkit::storage
