#include "io/bytes/byte_source.hpp"

namespace eofkit::io {

Range ByteRange::within(Index file_size) const {
  if (!offset) return {0, file_size <= count ? file_size : 0};
  const Index begin = *offset < 0 ? file_size + *offset : *offset;
  if (begin < 0 || count > file_size - begin)
    throw input_error("the file is truncated: at {} bytes, it is too short for what it should hold. {}",
                      file_size, replace_the_file);
  return {begin, begin + count};
}

std::optional<Index> ByteSource::fetch(const ByteRange& range, std::vector<std::byte>& buffer) const {
  std::optional<Index> file_size;
  read({&range, 1}, buffer, [&](Index /*number*/, std::optional<Index> found) { file_size = found; });
  return file_size;
}

void ByteSource::fill(Index offset, std::span<std::byte> bytes) const {
  std::vector<std::byte> unused;
  if (!bytes.empty()) (void)fetch({"", offset, std::ssize(bytes), bytes.data()}, unused);
}

std::string ByteSource::text_at(Index offset, Index count) const {
  std::string text(std::clamp<Index>(size() - offset, 0, count), '\0');
  fill(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

}  // namespace eofkit::io
