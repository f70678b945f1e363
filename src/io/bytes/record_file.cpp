#include "io/bytes/record_file.hpp"

#include <array>
#include <vector>

#include <libdeflate.h>

#include "io/bytes/byte_source.hpp"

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

static_assert(bytes_of<RecordHeader> == record_overhead);

std::optional<RecordHeader> header_at(const PosixFile& file, Index offset) {
  RecordHeader header;
  const Index rest = file.size() - offset - record_overhead;
  if (rest < 0) return std::nullopt;
  file.read(offset, std::as_writable_bytes(std::span(&header, 1)));
  if (header.of_size != crc_of_size(header.size) || header.size < 0 || header.size > rest)
    return std::nullopt;
  return header;
}

}  // namespace

RecordWriter::RecordWriter(const std::string& path, Index size)
    : file_(path, PosixFile::Access::write), size_(size) {
  if (ftruncate(file_.descriptor(), size) != 0)
    throw failure("it could not be cut: {}.", system_error_text());
}

void RecordWriter::discard() const { std::ignore = ftruncate(file_.descriptor(), 0); }

void RecordWriter::append(std::span<const std::byte> head, std::span<const std::byte> rest) {
  const Index size = std::ssize(head) + std::ssize(rest);
  const RecordHeader header = {size, crc_of_size(size), crc_of(rest, crc_of(head))};
  Index offset = size_.fetch_add(bytes_of<RecordHeader> + size);
  for (const std::span<const std::byte> part :
       {std::span<const std::byte>(std::as_bytes(std::span(&header, 1))), head, rest})
    file_.write(std::exchange(offset, offset + std::ssize(part)), part);
}

std::optional<Range> find_record(const PosixFile& file, Index offset) {
  const std::optional<RecordHeader> header = header_at(file, offset);
  if (!header) return std::nullopt;
  return Range{offset + record_overhead, offset + record_overhead + header->size};
}

std::optional<std::span<const std::byte>> read_record(const PosixFile& file, Index offset,
                                                      std::vector<std::byte>& buffer) {
  const std::optional<RecordHeader> header = header_at(file, offset);
  if (!header) return std::nullopt;
  const std::span<std::byte> bytes = room_for(header->size, buffer);
  file.read(offset + record_overhead, bytes);
  if (header->of_bytes != crc_of(bytes)) return std::nullopt;
  return bytes;
}

bool read_records(const std::string& path, const std::function<void(std::span<const std::byte>)>& visit) {
  const PosixFile file(path);
  std::vector<std::byte> buffer;
  for (Index offset = 0; offset < file.size();) {
    const auto record = read_record(file, offset, buffer);
    if (!record) return false;
    visit(*record);
    offset += record_overhead + std::ssize(*record);
  }
  return true;
}

}  // namespace eofkit::io
