#include "io/codecs/base64.hpp"

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/binary_from_base64.hpp>
#include <boost/archive/iterators/transform_width.hpp>

namespace eofkit::io {

namespace iterators = boost::archive::iterators;

std::string to_base64(std::string_view bytes) {
  using Encoder = iterators::base64_from_binary<iterators::transform_width<const char*, 6, 8>>;
  std::string text(Encoder(bytes.data()), Encoder(bytes.data() + bytes.size()));
  return text.append((3 - bytes.size() % 3) % 3, '=');
}

std::optional<std::string> from_base64(std::string_view text) {
  using Decoder = iterators::transform_width<iterators::binary_from_base64<const char*>, 8, 6>;
  if (text.size() % 4 != 0) return std::nullopt;
  const std::size_t digits = text.find_last_not_of('=') + 1;
  try {
    // The decoder takes padding for zero bits.
    return std::string(Decoder(text.data()), Decoder(text.data() + text.size())).substr(0, digits * 6 / 8);
  } catch (const iterators::dataflow_exception&) {
    return std::nullopt;
  }
}

}  // namespace eofkit::io
