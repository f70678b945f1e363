#include "io/codecs/checksum.hpp"

#include <boost/crc.hpp>

#include "core/vectorised.hpp"
#include "io/stored_type.hpp"

namespace eofkit::io {
namespace {

std::span<const std::byte> covered(std::span<const std::byte> bytes) {
  if (std::ssize(bytes) < checksum_size) throw input_error("it is too short to hold a checksum");
  return bytes.first(bytes.size() - checksum_size);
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

}  // namespace

/// The last four bytes hold the two sums, little-endian; HDF5 before 1.6.3 wrote each the other way round.
void verify_fletcher32(std::span<const std::byte> bytes) {
  const FletcherSums sums = fletcher_sums(covered(bytes));
  const auto stored = [tail = bytes.last(checksum_size)](std::size_t low, std::size_t high) {
    return (std::to_integer<std::uint64_t>(tail[high]) << 8U | std::to_integer<std::uint64_t>(tail[low])) %
           65535;
  };
  const bool matches = (stored(0, 1) == sums.words && stored(2, 3) == sums.running) ||
                       (stored(1, 0) == sums.words && stored(3, 2) == sums.running);
  if (!matches) throw input_error("its checksum does not match");
}

void verify_crc32c(std::span<const std::byte> bytes) {
  constexpr std::uint32_t castagnoli = 0x1edc6f41;
  const std::span<const std::byte> data = covered(bytes);
  if (boost::crc<32, castagnoli, ~0U, ~0U, true, true>(data.data(), data.size()) !=
      read_integer<std::uint32_t>(bytes.last(checksum_size).data()))
    throw input_error("its checksum does not match");
}

}  // namespace eofkit::io
