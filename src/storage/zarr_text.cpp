#include "storage/zarr_text.hpp"

#include "storage/text_array.hpp"

namespace eofkit::storage::zarr {
namespace {

using Bytes = std::span<const std::byte>;

/// A chunk of objects is their number, and then each one's size and bytes. Counts have 32 bits.
std::vector<Bytes> split_objects(Bytes chunk, Index expected) {
  const auto take = [&](std::size_t size) {
    if (size > chunk.size()) throw input_error("a string runs past its end");
    return std::exchange(chunk, chunk.subspan(size)).first(size);
  };
  const auto take_count = [&] { return read_integer<std::uint32_t>(take(sizeof(std::uint32_t)).data()); };
  if (const Index count = take_count(); count != expected)
    throw input_error("it holds {} strings and not {}", count, expected);
  std::vector<Bytes> objects;
  while (std::ssize(objects) < expected) objects.push_back(take(take_count()));
  return objects;
}

void append_utf8(std::uint32_t code, std::string& text) {
  if (code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
    throw input_error("it holds no character {:#x}", code);
  constexpr std::array<std::uint32_t, 4> first_marks = {0x00, 0xc0, 0xe0, 0xf0};
  std::uint32_t following = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>(first_marks[following] | code >> 6 * following);
  while (following-- > 0) text += static_cast<char>(0x80U | (code >> 6 * following & 0x3fU));
}

std::string string_of(Bytes bytes, const DataType& type) {
  std::string text;
  if (type.kind == DataType::Kind::utf32) {
    for (std::size_t at = 0; at < bytes.size(); at += sizeof(std::uint32_t))
      append_utf8(read_integer<std::uint32_t>(&bytes[at], type.stored.big_endian), text);
  } else {
    text.assign(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }
  return text.substr(0, text.find_last_not_of('\0') + 1);
}

}  // namespace

bool has_few_strings(const Shape& shape, const Shape& chunk) {
  return is_modest_text(shape) && is_modest_text(chunk) && shape.size() == chunk.size() &&
         BlockGrid(shape, chunk).count() <= most_string_chunks;
}

std::vector<std::string> read_strings(std::shared_ptr<const KeyValueStore> store, const Node& array) {
  const ChunkReader chunks(std::move(store), layout_of(array));
  const Layout& layout = chunks.layout();
  const DataType& type = layout.type;
  const std::string fill = fill_text(array, type);
  const Index letters = type.kind == DataType::Kind::utf32 ? type.size / 4 : type.size;
  check_modest_text(layout.shape, std::max(letters, std::ssize(fill)));
  check_modest_text(layout.chunk, letters);

  const Box all = whole(layout.shape);
  std::vector<std::string> strings(volume(all), fill);
  Workspace workspace;
  chunks.for_each(all, workspace, [&](const ChunkPart& found) {
    if (!found.bytes) return;
    // Four times the limit allows for UTF-32.
    if (workspace.counts.bytes_decoded > 4 * largest_text) throw input_error("the strings are too long");
    const bool has_objects = type.kind == DataType::Kind::object;
    const auto objects =
        has_objects ? split_objects(*found.bytes, volume(layout.chunk)) : std::vector<Bytes>();
    for (Index i = 0, count = volume(found.part); i < count; ++i) {
      const Index place = chunks.place_of(found, i);
      strings[position_in(all, found.part, i)] =
          string_of(has_objects ? objects[place] : found.bytes->subspan(place * type.size, type.size), type);
    }
  });
  return strings;
}

}  // namespace eofkit::storage::zarr
