#include "io/stores/zip_directory.hpp"

#include "io/limits.hpp"
#include "io/stored_type.hpp"

namespace eofkit::io {
namespace {

constexpr Index end_record_size = 22;
constexpr Index locator_size = 20;
constexpr Index longest_comment = 0xffff;
constexpr Index in_zip64 = 0xffffffff;  ///< Stands for a number that an extra field holds.

void check_zip(bool is_sound, const char* fault) {
  if (!is_sound)
    throw input_error("the zip archive is truncated or damaged ({}). {}", fault, replace_the_file);
}

/// Takes little-endian fields from the front of a record.
struct ZipFields {
  std::string_view rest;

  std::string_view text(Index length) {
    check_zip(length <= std::ssize(rest), "a record is cut short");
    return std::exchange(rest, rest.substr(length)).substr(0, length);
  }

  template <class Unsigned>
  Index number() {
    const auto value = read_integer<Unsigned>(std::as_bytes(std::span(text(sizeof(Unsigned)))).data());
    check_zip(value < std::uint64_t{1} << 60U, "a size is impossible");
    return static_cast<Index>(value);
  }
};

Range find_directory(const ByteSource& archive) {
  const Index tail_size = std::min(archive.size(), locator_size + end_record_size + longest_comment);
  const std::string tail = archive.text_at(archive.size() - tail_size, tail_size);
  const std::size_t end = tail.rfind("PK\5\6", std::max<Index>(0, tail_size - end_record_size));
  check_zip(end != std::string::npos, "it has no directory");
  ZipFields record{std::string_view(tail).substr(end)};
  record.text(4);
  if (const Index disk = record.number<std::uint16_t>(); disk != 0 && disk != 0xffff)
    throw input_error("this is one part of a split zip archive. Join the parts, or unpack them.");
  record.text(6);
  Index size = record.number<std::uint32_t>();
  Index offset = record.number<std::uint32_t>();

  if (end >= locator_size && tail.substr(end - locator_size, 4) == "PK\6\7") {
    ZipFields locator{std::string_view(tail).substr(end - locator_size + 8)};
    const std::string bytes = archive.text_at(locator.number<std::uint64_t>(), 56);
    ZipFields large{bytes};
    check_zip(large.text(40).starts_with("PK\6\6"), "its Zip64 record is missing");
    size = large.number<std::uint64_t>();
    offset = large.number<std::uint64_t>();
  }
  check_zip(offset + size <= archive.size(), "its directory lies beyond its end");
  check_size(real(size), largest_metadata, "the directory of the zip archive");
  return {offset, offset + size};
}

ZipMember take_member(ZipFields& directory) {
  ZipMember member;
  check_zip(directory.text(8).starts_with("PK\1\2"), "its directory is out of step");
  member.is_encrypted = directory.number<std::uint16_t>() % 2 == 1;
  member.method = static_cast<int>(directory.number<std::uint16_t>());
  directory.text(4);
  member.crc = static_cast<std::uint32_t>(directory.number<std::uint32_t>());
  member.packed_size = directory.number<std::uint32_t>();
  member.size = directory.number<std::uint32_t>();
  const Index name_size = directory.number<std::uint16_t>();
  const Index extra_size = directory.number<std::uint16_t>();
  const Index comment_size = directory.number<std::uint16_t>();
  directory.text(8);
  member.record.begin = directory.number<std::uint32_t>();
  member.key = directory.text(name_size);
  std::ranges::replace(member.key, '\\', '/');  // As some tools of Windows write it.

  for (ZipFields extras{directory.text(extra_size)}; extras.rest.size() >= 4;) {
    const bool is_zip64 = extras.number<std::uint16_t>() == 1;
    ZipFields extra{extras.text(extras.number<std::uint16_t>())};
    for (Index* number : {&member.size, &member.packed_size, &member.record.begin}) {
      if (is_zip64 && *number == in_zip64) *number = extra.number<std::uint64_t>();
    }
  }
  directory.text(comment_size);
  return member;
}

}  // namespace

std::vector<ZipMember> read_zip_directory(const ByteSource& archive) {
  const Range place = find_directory(archive);
  const std::string bytes = archive.text_at(place.begin, place.size());
  std::vector<ZipMember> members;
  std::vector<Index> starts = {place.begin};
  for (ZipFields directory{bytes}; !directory.rest.empty();)
    starts.push_back(members.emplace_back(take_member(directory)).record.begin);
  std::ranges::sort(starts);

  constexpr Index longest_header = ZipMember::header_size + 2 * Index{0xffff};
  for (ZipMember& member : members) {
    Range& record = member.record;
    check_zip(record.begin < place.begin, "a member lies beyond its directory");
    record.end = std::min(*std::ranges::upper_bound(starts, record.begin),
                          record.begin + longest_header + member.packed_size);
    check_zip(ZipMember::header_size + member.packed_size <= record.size(), "two members overlap");
  }
  std::erase_if(members, [](const ZipMember& member) { return member.key.ends_with('/'); });
  return members;
}

Index zip_header_size(const ZipMember& member, std::span<const std::byte> record) {
  ZipFields header{{reinterpret_cast<const char*>(record.data()), record.size()}};
  check_zip(header.text(26).starts_with("PK\3\4"), "a member has no header");
  const Index name_size = header.number<std::uint16_t>();
  const Index size = ZipMember::header_size + name_size + header.number<std::uint16_t>();
  check_zip(size + member.packed_size <= member.record.size(), "two members overlap");
  return size;
}

}  // namespace eofkit::io
