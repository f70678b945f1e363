// The sections of a GRIB message, and its values if they are simply packed.

#include "harness.hpp"
#include "io/formats/grib/message.hpp"

void eofkit::fuzz::run(std::string_view input) {
  namespace grib = io::grib;
  std::vector<float> values(take_byte(input));
  const auto fetch = [&](Index offset, Index count) {
    require(offset >= 0 && count >= 0 && offset + count <= std::ssize(input), "bytes that are available");
    return input.substr(offset, count);
  };
  const std::optional<grib::Message> message = grib::parse_message(fetch, std::ssize(input));
  for (Index number = 0; message && number < std::ssize(message->fields); ++number) {
    const grib::Field& field = message->fields[number];
    const std::string whole(input.substr(0, message->length));
    std::string buffer;
    // What goes to ecCodes is a message too.
    for (const std::string_view made :
         {std::string_view(field.header), grib::single_field(whole, number, buffer)}) {
      const auto again = grib::parse_message([&](Index at, Index count) { return made.substr(at, count); },
                                             std::ssize(made));
      require(again && again->fields.size() == 1, "a message of one field");
    }
    (void)grib::undated(field.header);
    if (field.packing.is_simple)
      field.packing.unpack_all(reinterpret_cast<const std::byte*>(whole.data()), std::span(values));
  }
}
