// Any pipeline of HDF5's filters and Zarr's codecs. The input is a byte each for the decoded size in eights,
// the filters skipped and the number of filters; a byte for each filter; and the chunk.

#include "harness.hpp"
#include "io/codecs/chunk_codec.hpp"

void eofkit::fuzz::run(std::string_view input) {
  constexpr unsigned codecs = static_cast<unsigned>(io::Codec::crc32c) + 1;
  io::ChunkFormat format{.decoded_size = 8 * Index{take_byte(input)}};
  const unsigned skipped = take_byte(input);
  format.filters.resize(take_byte(input) % 5);
  for (io::Filter& filter : format.filters) {
    const unsigned choice = take_byte(input);
    filter = {static_cast<io::Codec>(choice % codecs), choice / codecs};
  }
  const auto chunk = std::as_bytes(std::span(input));
  std::vector<std::byte> bytes(chunk.begin(), chunk.end());
  std::vector<std::byte> spare;
  const auto decoded = io::decode_chunk(format, skipped, std::ssize(chunk), bytes, spare);
  require(std::ssize(decoded) == format.decoded_size && decoded.data() == bytes.data(), "a whole chunk");
}
