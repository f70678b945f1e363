#include "results/report/json.hpp"

#include <bit>

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>

namespace eofkit::html {

std::string base64(std::span<const std::uint8_t> bytes) {
  namespace iterators = boost::archive::iterators;
  using Digits = iterators::base64_from_binary<iterators::transform_width<const std::uint8_t*, 6, 8>>;
  std::string text(Digits(bytes.data()), Digits(bytes.data() + bytes.size()));
  text.resize(round_up(std::ssize(text), 4), '=');
  return text;
}

std::string packed(std::span<const double> values) {
  std::vector<std::uint8_t> bytes;
  bytes.reserve(4 * values.size());
  for (const double value : values) {
    const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(value));
    for (int shift = 0; shift < 32; shift += 8) bytes.push_back(static_cast<std::uint8_t>(bits >> shift));
  }
  return base64(bytes);
}

std::string clipped(std::string_view text, std::size_t most_bytes) {
  return text.size() <= most_bytes ? std::string(text) : std::string(text.substr(0, most_bytes)) + "…";
}

std::string script_text(const Json& value) {
  std::string text = value.dump(-1, ' ', false, Json::error_handler_t::replace);
  if (text.find('<') == std::string::npos) return text;
  std::string escaped;
  for (const char& c : text) escaped += c == '<' ? "\\u003c" : std::string_view(&c, 1);
  return escaped;
}

}  // namespace eofkit::html
