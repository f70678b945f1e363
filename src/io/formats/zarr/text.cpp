#include "io/formats/zarr/text.hpp"

#include <boost/locale/encoding_utf.hpp>

#include "io/text_array.hpp"

namespace eofkit::io::zarr {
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

std::string from_utf32(Bytes bytes, bool big_endian) {
  std::u32string codes;
  for (std::size_t at = 0; at < bytes.size(); at += sizeof(char32_t))
    codes += read_integer<char32_t>(&bytes[at], big_endian);
  try {
    return boost::locale::conv::utf_to_utf<char>(codes, boost::locale::conv::stop);
  } catch (const boost::locale::conv::conversion_error&) {
    throw input_error("its text is not UTF-32");
  }
}

std::string string_of(Bytes bytes, const DataType& type) {
  const std::string text = type.kind == DataType::Kind::utf32
                               ? from_utf32(bytes, type.stored.big_endian)
                               : std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return text.substr(0, text.find_last_not_of('\0') + 1);
}

}  // namespace

bool has_few_strings(const Shape& shape, const Shape& chunk) {
  return is_modest_text(shape) && is_modest_text(chunk) && shape.size() == chunk.size() &&
         BlockGrid(shape, chunk).count() <= most_string_chunks;
}

std::vector<std::string> read_strings(std::shared_ptr<const ByteSource> store, const Node& array) {
  const Layout layout = layout_of(array);
  const ChunkedArray chunks(std::move(store), layout);
  const DataType& type = layout.type;
  const std::string fill = fill_text(array, type);
  const Index letters = type.kind == DataType::Kind::utf32 ? type.size / 4 : type.size;
  check_modest_text(layout.shape, std::max(letters, std::ssize(fill)));
  check_modest_text(layout.chunk, letters);

  const Box all = whole(layout.shape);
  std::vector<std::string> strings(volume(all), fill);
  Workspace workspace;
  chunks.for_each(all, workspace, [&](const ChunkPart& found, std::optional<Bytes> bytes) {
    if (!bytes) return;
    // Four times the limit allows for UTF-32.
    if (workspace.counts.bytes_decoded > 4 * largest_text) throw input_error("the strings are too long");
    const bool has_objects = type.kind == DataType::Kind::object;
    const auto objects = has_objects ? split_objects(*bytes, volume(layout.chunk)) : std::vector<Bytes>();
    for (Index i = 0, count = volume(found.part); i < count; ++i) {
      const Index place = found.place_of(i, layout.strides);
      strings[position_in(all, found.part, i)] =
          string_of(has_objects ? objects[place] : bytes->subspan(place * type.size, type.size), type);
    }
  });
  return strings;
}

}  // namespace eofkit::io::zarr
