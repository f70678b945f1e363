#include "core/text.hpp"

#include <array>
#include <charconv>
#include <cmath>

#include <fmt/ranges.h>

namespace eofkit {
namespace {

template <class Number>
std::optional<Number> parse(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace

std::string_view trim(std::string_view text) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n' || c == '\0'; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, text) != choices.end();
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  for (std::size_t begin = 0; begin < text.size();) {
    const std::size_t end = std::min(text.find_first_of(separators, begin), text.size());
    if (const auto piece = trim(text.substr(begin, end - begin)); !piece.empty()) pieces.emplace_back(piece);
    begin = end + 1;
  }
  return pieces;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
  return fmt::format("{}", fmt::join(pieces, separator));
}

std::optional<double> parse_number(std::string_view text) { return parse<double>(text); }

std::optional<Index> parse_integer(std::string_view text) { return parse<Index>(text); }

std::optional<double> parse_signed(std::string_view text, std::string_view letters) {
  const std::size_t letter = text.empty() ? std::string_view::npos : letters.find(lower(text).back());
  if (letter != std::string_view::npos) text.remove_suffix(1);
  const auto number = parse_number(text);
  if (!number || !std::isfinite(*number) || (letter != std::string_view::npos && *number < 0))
    return std::nullopt;
  return letter == 1 ? -*number : *number;
}

std::optional<Index> parse_byte_size(std::string_view text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::string unit = lower(trim(text.substr(digits)));
  const std::size_t power = unit.empty() ? 0 : std::string_view("bkmgt").find(unit[0]);
  const std::string ending = unit.substr(unit.empty() ? 0 : 1);
  if (power == std::string_view::npos ||
      !(ending.empty() || (power > 0 && is_one_of(ending, {"b", "i", "ib"}))))
    return std::nullopt;
  const double bytes =
      parse_number(text.substr(0, digits)).value_or(0) * std::pow(ending == "b" ? 1000 : 1024, power);
  return bytes >= 1 && bytes < 1e18 ? std::optional(static_cast<Index>(bytes)) : std::nullopt;
}

std::string counted(Index count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string byte_size(double bytes) {
  constexpr std::array units = {"KiB", "MiB", "GiB", "TiB", "PiB"};
  std::size_t unit = 0;
  for (bytes /= 1024; bytes >= 1024 && unit + 1 < units.size(); bytes /= 1024) ++unit;
  return fmt::format("{:.1f} {}", bytes, units.at(unit));
}

std::string shell_quoted(const std::string& word) {
  constexpr std::string_view plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
  if (!word.empty() && word.find_first_not_of(plain) == std::string::npos) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

}  // namespace eofkit
