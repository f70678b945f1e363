#include "io/formats/grib/message.hpp"

#include <array>
#include <bit>
#include <chrono>
#include <cmath>

namespace eofkit::io::grib {
namespace {

constexpr std::string_view end_mark = "7777";
constexpr Index end_size = 4;

/// The big-endian number in these octets. They count from 1, as in the WMO's tables.
Index octets(std::string_view section, Index first, Index count = 1) {
  std::uint64_t number = 0;
  for (const char octet : section.substr(first - 1, count))
    number = number << 8 | static_cast<unsigned char>(octet);
  return static_cast<Index>(number);
}

/// GRIB's negative numbers have a sign bit, and are no complements.
int signed_pair(std::string_view section, Index first) {
  const auto number = static_cast<int>(octets(section, first, 2));
  return number < 0x8000 ? number : 0x8000 - number;
}

void set_octets(std::string& section, Index first, Index count, Index number) {
  for (Index i = first + count - 2; i >= first - 1; --i, number >>= 8) section[i] = static_cast<char>(number);
}

double ibm_real(Index bits) {
  return std::ldexp(real(bits >> 31 != 0 ? -(bits & 0xffffff) : bits & 0xffffff),
                    4 * static_cast<int>((bits >> 24 & 0x7f) - 64) - 24);
}

/// The section at `at`, if it has at least `least` bytes and ends by `end`. Its length takes `width` octets.
std::optional<Range> section_at(const Fetch& fetch, Index at, Index end, Index width, Index least) {
  if (end - at < least) return std::nullopt;
  const Index length = octets(fetch(at, width), 1, width);
  return length >= least && length <= end - at ? std::optional(Range{at, at + length}) : std::nullopt;
}

std::optional<Message> parse_edition_1(const Fetch& fetch, Index available) {
  Field field{.header = std::string(fetch(0, 8))};
  Index length = octets(field.header, 5, 3);
  const auto product = section_at(fetch, 8, available, 3, 28);
  if (!product) return std::nullopt;
  std::string definition(fetch(8, product->size()));
  const Index flags = octets(definition, 8);
  field.reference =
      time_of(100 * (octets(definition, 25) - 1) + octets(definition, 13), octets(definition, 14),
              octets(definition, 15), octets(definition, 16), octets(definition, 17), 0);
  Packing& packing = field.packing;
  packing.decimal_scale = signed_pair(definition, 27);
  set_octets(definition, 8, 1, flags & 0x80);
  set_octets(definition, 27, 2, 0);
  field.header += definition;

  Index at = product->end;
  if ((flags & 0x80) != 0) {
    const auto grid = section_at(fetch, at, available, 3, 6);
    if (!grid) return std::nullopt;
    field.header += fetch(at, grid->size());
    at = grid->end;
  }
  bool has_foreign_bitmap = false;
  if ((flags & 0x40) != 0) {
    const auto bitmap = section_at(fetch, at, available, 3, 6);
    if (!bitmap) return std::nullopt;
    has_foreign_bitmap = octets(fetch(at, 6), 5, 2) != 0;
    packing.bitmap = {at + 6, bitmap->end};
    at = bitmap->end;
  }
  constexpr Index data_head = 11;
  if (available - at < data_head) return std::nullopt;
  const std::string_view data = fetch(at, data_head);
  // Beyond 8 MiB, ECMWF counts the length in units of 120, less what the data section gives as its own.
  if (length >= 0x800000 && octets(data, 1, 3) < 120)
    length = 120 * (length - 0x800000) - octets(data, 1, 3) + end_size;
  packing.data = {at + data_head, length - end_size};
  packing.binary_scale = signed_pair(data, 5);
  packing.reference = ibm_real(octets(data, 7, 4));
  packing.bits = static_cast<int>(octets(data, 11));
  packing.is_simple = (octets(data, 4) & 0xd0) == 0 && !has_foreign_bitmap;
  if (packing.data.end < packing.data.begin || length > available) return std::nullopt;

  field.header.append({0, 0, 12, 8, 0, 0, 0, 0, 0, 0, 0, 0}).append(end_mark);
  set_octets(field.header, 5, 3, std::ssize(field.header));
  return Message{length, {std::move(field)}};
}

Packing packing_in(std::string_view representation) {
  constexpr Index ieee = 4;
  const Index kind = octets(representation, 10, 2);
  if (kind == ieee) return {.bits = octets(representation, 12) == 1 ? 24 : 53};
  if (representation.size() < 20) return {};
  const float reference = std::bit_cast<float>(static_cast<std::uint32_t>(octets(representation, 12, 4)));
  if (!std::isfinite(reference)) return {};
  return {.reference = reference,
          .binary_scale = signed_pair(representation, 16),
          .decimal_scale = signed_pair(representation, 18),
          .bits = static_cast<int>(octets(representation, 20)),
          .is_simple = kind == 0};
}

/// From the latest of the sections 0 to 4.
std::string header_of(std::span<const std::string> sections) {
  std::string header;
  for (const std::string& section : sections) header += section;
  std::string constant(21, '\0');
  set_octets(constant, 1, 4, std::ssize(constant));
  set_octets(constant, 5, 1, 5);
  set_octets(constant, 6, 4, octets(sections[3], 7, 4));
  header.append(constant).append({0, 0, 0, 6, 6, '\xff', 0, 0, 0, 5, 7}).append(end_mark);
  set_octets(header, 9, 8, std::ssize(header));
  return header;
}

std::optional<Message> parse_edition_2(const Fetch& fetch, Index available) {
  constexpr std::array<Index, 8> least = {16, 21, 5, 14, 11, 12, 6, 5};
  constexpr Index repeats_bitmap = 254;
  constexpr Index no_bitmap = 255;
  if (available < least[0]) return std::nullopt;
  std::array<std::string, 6> texts = {std::string(fetch(0, least[0]))};
  std::vector<Range> latest = {{0, least[0]}, {}, {}, {}, {}, {}, {}, {}};
  Message message{octets(texts[0], 9, 8)};
  if (message.length < least[0] || message.length > available) return std::nullopt;

  const Index end = message.length - end_size;
  Index previous = 0;
  Index indicator = no_bitmap;
  Range own_bitmap;
  for (Index at = least[0]; at < end; at = latest[previous].end) {
    const Index number = end - at < 5 ? 0 : octets(fetch(at, 5), 5);
    const bool is_in_order =
        previous == 7 ? number >= 2 && number <= 4 : number == previous + 1 || (previous == 1 && number == 3);
    const auto section = is_in_order ? section_at(fetch, at, end, 4, least.at(number)) : std::nullopt;
    if (!section) return std::nullopt;
    latest[previous = number] = *section;
    if (number <= 5) texts.at(number) = fetch(at, section->size());
    if (number == 6) {
      indicator = octets(fetch(at, 6), 6);
      if (indicator < repeats_bitmap) own_bitmap = *section;
      if (indicator == repeats_bitmap && own_bitmap.empty()) return std::nullopt;
    }
    if (number != 7) continue;
    Field& field = message.fields.emplace_back(Field{.packing = packing_in(texts[5]), .sections = latest});
    const std::string& centre = texts[1];
    field.header = header_of(std::span(texts).first(5));
    field.reference = time_of(octets(centre, 13, 2), octets(centre, 15), octets(centre, 16),
                              octets(centre, 17), octets(centre, 18), octets(centre, 19));
    field.packing.data = {at + 5, section->end};
    if (indicator == no_bitmap) continue;
    field.sections[6] = own_bitmap;
    field.packing.bitmap = {own_bitmap.begin + 6, own_bitmap.end};
    field.packing.is_simple &= !field.packing.bitmap.empty();
  }
  return previous == 7 ? std::optional(std::move(message)) : std::nullopt;
}

}  // namespace

bool starts_message(std::string_view bytes) {
  return bytes.size() >= 8 && bytes.starts_with("GRIB") && (bytes[7] == 1 || bytes[7] == 2);
}

std::optional<Message> parse_message(const Fetch& fetch, Index available) {
  if (available < 8 || !starts_message(fetch(0, 8))) return std::nullopt;
  std::optional<Message> message =
      fetch(7, 1)[0] == 1 ? parse_edition_1(fetch, available) : parse_edition_2(fetch, available);
  if (!message || fetch(message->length - end_size, end_size) != end_mark) return std::nullopt;
  for (Field& field : message->fields) field.packing.is_simple &= field.packing.is_within_limits();
  return message;
}

std::string_view single_field(std::string_view message, Index field, std::string& buffer) {
  const auto parsed =
      parse_message([&](Index at, Index count) { return message.substr(at, count); }, std::ssize(message));
  if (!parsed || field >= std::ssize(parsed->fields))
    throw input_error("it is not the message that was there before. Has the file just been changed?");
  if (parsed->fields.size() == 1) return message;
  buffer.clear();
  for (const Range section : parsed->fields[field].sections)
    buffer += message.substr(section.begin, section.size());
  buffer += end_mark;
  set_octets(buffer, 9, 8, std::ssize(buffer));
  return buffer;
}

std::string undated(std::string header) {
  if (header[7] == 1) {
    set_octets(header, 8 + 13, 5, 0);
    set_octets(header, 8 + 25, 1, 0);
  } else {
    set_octets(header, 16 + 13, 7, 0);
  }
  return header;
}

std::optional<Index> time_of(Index year, Index month, Index day, Index hour, Index minute, Index second) {
  const auto is_up_to = [](Index number, Index most) { return number >= 0 && number <= most; };
  if (!is_up_to(year, 9999) || !is_up_to(month, 12) || !is_up_to(day, 31) || !is_up_to(hour, 24) ||
      !is_up_to(minute, 59) || !is_up_to(second, 60))
    return std::nullopt;
  const auto date =
      std::chrono::year(static_cast<int>(year)) / static_cast<int>(month) / static_cast<int>(day);
  if (!date.ok()) return std::nullopt;
  return ((Index{std::chrono::sys_days(date).time_since_epoch().count()} * 24 + hour) * 60 + minute) * 60 +
         second;
}

}  // namespace eofkit::io::grib
