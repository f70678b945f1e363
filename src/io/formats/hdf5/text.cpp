#include "io/formats/hdf5/text.hpp"

#include <cstring>
#include <functional>
#include <numeric>

#include "core/text.hpp"
#include "io/limits.hpp"
#include "io/text_array.hpp"

namespace eofkit::io::hdf5 {
namespace {

/// H5Dread or H5Aread of everything, as the given type.
using Read = std::function<herr_t(hid_t type, void* buffer)>;

constexpr const char* length_tag = "eofkit string length";

/// In a file, a string of variable length is a 32-bit little-endian length and then a place in the heap.
/// This conversion keeps the length.
herr_t keep_lengths(hid_t from, hid_t to, H5T_cdata_t* call, std::size_t count, std::size_t stride,
                    std::size_t /*background_stride*/, void* buffer, void* /*background*/,
                    hid_t /*transfer*/) {
  if (call->command == H5T_CONV_INIT) {
    const std::unique_ptr<char, herr_t (*)(void*)> tag(H5Tget_tag(to), H5free_memory);
    call->need_bkg = H5T_BKG_NO;
    return tag && std::strcmp(tag.get(), length_tag) == 0 ? 0 : -1;
  }
  if (call->command != H5T_CONV_CONV || stride != 0) return 0;  // With a stride, each is already in place.
  auto* bytes = static_cast<std::byte*>(buffer);
  const std::size_t size = H5Tget_size(from);
  for (std::size_t i = 1; i < count; ++i)
    std::memmove(bytes + i * sizeof(std::uint32_t), bytes + i * size, sizeof(std::uint32_t));
  return 0;
}

/// Empty if the read fails.
std::optional<Shape> lengths_of(hid_t type, Index count, const Read& read) {
  const Handle length_type = own(H5Tcreate(H5T_OPAQUE, sizeof(std::uint32_t)));
  check_read(H5Tset_tag(length_type.get(), length_tag));
  [[maybe_unused]] static const herr_t registered = check_read(
      H5Tregister(H5T_PERS_SOFT, length_tag, own(H5Tcopy(type)).get(), length_type.get(), keep_lengths));
  std::vector<std::byte> bytes(count * sizeof(std::uint32_t));
  if (count > 0 && read(length_type.get(), bytes.data()) < 0) return std::nullopt;
  Shape lengths(count);
  for (Index i = 0; i < count; ++i)
    lengths[i] = read_integer<std::uint32_t>(&bytes[i * sizeof(std::uint32_t)]);
  return lengths;
}

bool has_variable_length(hid_t type) { return H5Tis_variable_str(type) > 0; }

Index count_of(hid_t space) { return check_read(H5Sget_simple_extent_npoints(space)); }

/// Without their padding. Throws before reading if they claim more than `limit` bytes.
std::vector<std::string> read_strings(hid_t type, hid_t space, Index limit, const Read& read) {
  const Index count = count_of(space);
  const auto width = static_cast<Index>(H5Tget_size(type));
  check_size(real(count) * real(width), limit, "its text");
  std::vector<std::string> strings;
  if (count == 0) return strings;
  if (has_variable_length(type)) {
    const auto lengths = lengths_of(type, count, read);
    if (!lengths) throw input_error("its strings cannot be read. {}", replace_the_file);
    check_size(real(std::reduce(lengths->begin(), lengths->end())), limit, "its text");
    std::vector<char*> pointers(count);
    check_read(read(type, pointers.data()));
    for (const char* pointer : pointers) strings.emplace_back(pointer == nullptr ? "" : pointer);
    reclaim(type, space, pointers.data());
    return strings;
  }
  std::string all(width * count, '\0');
  check_read(read(type, all.data()));
  const bool pads_with_blanks = width > 1 && H5Tget_strpad(type) == H5T_STR_SPACEPAD;
  for (Index i = 0; i < count; ++i) {
    std::string_view string = std::string_view(all).substr(i * width, width);
    string = string.substr(0, string.find('\0'));
    strings.emplace_back(pads_with_blanks ? string.substr(0, string.find_last_not_of(' ') + 1) : string);
  }
  return strings;
}

Read reader_of(hid_t dataset) {
  return
      [=](hid_t type, void* buffer) { return H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer); };
}

}  // namespace

bool is_string(hid_t type) { return H5Tget_class(type) == H5T_STRING && !stored_type_of(type); }

Index longest_string(hid_t dataset) {
  const Handle type = own(H5Dget_type(dataset));
  if (!has_variable_length(type.get())) return static_cast<Index>(H5Tget_size(type.get()));
  const Index count = count_of(own(H5Dget_space(dataset)).get());
  const Shape lengths = lengths_of(type.get(), count, reader_of(dataset)).value_or(Shape());
  return lengths.empty() ? 0 : std::ranges::max(lengths);
}

std::unique_ptr<Array> open_strings(hid_t dataset) {
  const Handle space = own(H5Dget_space(dataset));
  const Shape shape = extent_of(space.get());
  check_modest_text(shape);
  auto strings = read_strings(own(H5Dget_type(dataset)).get(), space.get(), largest_text, reader_of(dataset));
  strings.resize(volume(shape));  // A null dataspace looks like a scalar, and holds no string.
  return std::make_unique<TextArray>(shape, std::move(strings));
}

std::string read_text(hid_t attribute) {
  const Handle type = own(H5Aget_type(attribute));
  auto strings = read_strings(type.get(), own(H5Aget_space(attribute)).get(), largest_attribute,
                              [&](hid_t as, void* buffer) { return H5Aread(attribute, as, buffer); });
  if (is_string(type.get())) return join(strings, " ");
  strings.erase(std::ranges::find(strings, ""), strings.end());  // Single characters, up to the first NUL.
  return join(strings, "");
}

}  // namespace eofkit::io::hdf5
