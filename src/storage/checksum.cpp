#include "storage/checksum.hpp"

#include <array>

#include "core/vectorised.hpp"
#include "storage/stored_type.hpp"

namespace eofkit::storage {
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

/// Entry [k][b] is the remainder of the byte b followed by k zero bytes.
constexpr auto crc_tables = [] {
  constexpr std::uint32_t castagnoli = 0x82f63b78;  // The polynomial, lowest power first.
  std::array<std::array<std::uint32_t, 256>, 8> tables{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t remainder = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) remainder = remainder >> 1U ^ (remainder & 1U) * castagnoli;
      table[byte] = remainder;
    }
  }
  return tables;
}();

/// Takes eight bytes in a step, whose look-ups do not wait for one another.
std::uint32_t crc32c(std::span<const std::byte> bytes) {
  std::uint32_t crc = ~0U;
  for (; bytes.size() >= 8; bytes = bytes.subspan(8)) {
    const std::uint64_t word = read_integer<std::uint64_t>(bytes.data()) ^ crc;
    crc = 0;
    for (std::size_t i = 0; i < 8; ++i) crc ^= crc_tables[7 - i][word >> 8 * i & 0xffU];
  }
  for (const std::byte byte : bytes)
    crc = crc >> 8U ^ crc_tables[0][(crc ^ std::to_integer<std::uint32_t>(byte)) & 0xffU];
  return ~crc;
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
  const std::uint32_t computed = crc32c(covered(bytes));
  if (computed != read_integer<std::uint32_t>(bytes.last(checksum_size).data()))
    throw input_error("its checksum does not match");
}

}  // namespace eofkit::storage
