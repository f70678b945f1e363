#include "parallel/archive.hpp"

#include <boost/interprocess/streams/bufferstream.hpp>

namespace eofkit::parallel {
namespace {

struct ByteCounter final : std::streambuf {
  std::streamsize total = 0;

  std::streamsize xsputn(const char* /*bytes*/, std::streamsize count) override {
    total += count;
    return count;
  }
};

}  // namespace

std::vector<std::byte> write_archive(const std::function<void(cereal::BinaryOutputArchive&)>& write) {
  const auto write_to = [&](std::streambuf& buffer) {
    std::ostream stream(&buffer);
    cereal::BinaryOutputArchive archive(stream);
    write(archive);
  };
  ByteCounter counter;
  write_to(counter);
  std::vector<std::byte> bytes(counter.total);
  boost::interprocess::bufferbuf buffer(reinterpret_cast<char*>(bytes.data()), bytes.size());
  write_to(buffer);
  return bytes;
}

void read_archive(std::span<const std::byte>& bytes,
                  const std::function<void(cereal::BinaryInputArchive&)>& read) {
  boost::interprocess::ibufferstream stream(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  cereal::BinaryInputArchive archive(stream);
  read(archive);
  bytes = bytes.last(stream.rdbuf()->in_avail());
}

}  // namespace eofkit::parallel
