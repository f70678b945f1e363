#include "io/bytes/record_file.hpp"

#include <array>
#include <vector>

#include <libdeflate.h>

namespace eofkit::io {
namespace {

/// The length has a checksum of its own, so that a damaged one allocates nothing.
struct RecordHeader {
  Index size = 0;
  std::uint32_t of_size = 0;
  std::uint32_t of_bytes = 0;
};

std::uint32_t crc_of(std::span<const std::byte> bytes, std::uint32_t so_far = 0) {
  return bytes.empty() ? so_far : libdeflate_crc32(so_far, bytes.data(), bytes.size());
}

std::uint32_t crc_of_size(Index size) { return crc_of(std::as_bytes(std::span(&size, 1))); }

}  // namespace

void RecordWriter::append(std::span<const std::byte> head, std::span<const std::byte> rest) {
  const Index size = std::ssize(head) + std::ssize(rest);
  const RecordHeader header = {size, crc_of_size(size), crc_of(rest, crc_of(head))};
  Index offset = size_.fetch_add(bytes_of<RecordHeader> + size);
  for (const std::span<const std::byte> part :
       {std::span<const std::byte>(std::as_bytes(std::span(&header, 1))), head, rest})
    file_.write(std::exchange(offset, offset + std::ssize(part)), part);
}

bool read_records(const std::string& path, const std::function<void(std::span<const std::byte>)>& visit) {
  const PosixFile file(path);
  std::vector<std::byte> bytes;
  for (Index offset = 0; offset < file.size(); offset += std::ssize(bytes)) {
    RecordHeader header;
    if (file.size() - offset < bytes_of<RecordHeader>) return false;
    file.read(offset, std::as_writable_bytes(std::span(&header, 1)));
    offset += bytes_of<RecordHeader>;
    if (header.of_size != crc_of_size(header.size) || header.size < 0 || header.size > file.size() - offset)
      return false;
    bytes.resize(header.size);
    file.read(offset, bytes);
    if (header.of_bytes != crc_of(bytes)) return false;
    visit(bytes);
  }
  return true;
}

}  // namespace eofkit::io
