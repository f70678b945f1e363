#include "io/json.hpp"

#include <array>

#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "io/file.hpp"
#include "io/limits.hpp"

namespace eofkit::io {
namespace {

constexpr std::array<std::string_view, 3> non_finite = {"NaN", "Infinity", "-Infinity"};
/// Of a name or value that is quoted in a message.
constexpr std::size_t longest_excerpt = 60;

/// The length of the string literal that starts `text`, or of all of it if that has no end.
std::size_t literal_length(std::string_view text) {
  std::size_t at = 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return std::min(at + 1, text.size());
}

/// Puts Python's bare words in quotes, and checks the nesting on the way.
std::string standardised(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  for (Index depth = 0; !text.empty();) {
    const auto* word = std::ranges::find_if(non_finite, [&](auto bare) { return text.starts_with(bare); });
    if (word != non_finite.end()) {
      result.append(1, '"').append(*word).append(1, '"');
      text.remove_prefix(word->size());
      continue;
    }
    if (text[0] == '[' || text[0] == '{') check_count(++depth, deepest_nesting, "nested JSON level");
    if (text[0] == ']' || text[0] == '}') --depth;
    const std::size_t length = text[0] == '"' ? literal_length(text) : 1;
    result += text.substr(0, length);
    text.remove_prefix(length);
  }
  return result;
}

}  // namespace

Json Json::parse(std::string_view text) {
  auto document = std::make_shared<nlohmann::json>(nlohmann::json::parse(standardised(text), nullptr, false));
  if (document->is_discarded()) throw input_error("it is not valid JSON. {}", replace_the_file);
  return {std::move(document), "the document"};
}

Json::Kind Json::kind() const {
  if (!value_ || value_->is_null()) return Kind::null;
  if (value_->is_number()) return value_->is_number_float() ? Kind::real : Kind::integer;
  if (value_->is_structured()) return value_->is_array() ? Kind::list : Kind::object;
  return value_->is_string() ? Kind::text : Kind::boolean;
}

bool Json::is_number() const {
  if (kind() == Kind::text) return std::ranges::count(non_finite, text()) > 0;
  return kind() == Kind::integer || kind() == Kind::real;
}

Json Json::operator[](std::string_view key) const {
  if (is_null()) return {nullptr, key};
  if (kind() != Kind::object) refuse("an object");
  const auto found = value_->find(std::string(key));
  if (found == value_->end()) return {nullptr, key};
  return {{value_, &*found}, key};
}

std::vector<Json> Json::members() const {
  if (is_null()) return {};
  if (kind() != Kind::object) refuse("an object");
  std::vector<Json> all;
  for (const auto& [key, value] : value_->get_ref<const nlohmann::json::object_t&>())
    all.push_back({{value_, &value}, key});
  return all;
}

std::vector<Json> Json::items() const {
  if (is_null()) return {};
  if (kind() != Kind::list) refuse("a list");
  const std::string name = name_.substr(0, longest_excerpt);
  std::vector<Json> all;
  for (const nlohmann::json& item : *value_) all.push_back({{value_, &item}, name});
  return all;
}

const std::string& Json::text() const {
  if (kind() != Kind::text) refuse("text");
  return value_->get_ref<const std::string&>();
}

std::string Json::text_or(std::string_view if_null) const {
  return is_null() ? std::string(if_null) : text();
}

double Json::number() const {
  if (!is_number()) refuse("a number");
  return kind() == Kind::text ? parse_number(text()).value() : value_->get<double>();
}

Index Json::integer(Index least) const {
  if (kind() != Kind::integer || number() < real(least) || number() >= 0x1p63)
    refuse(fmt::format("a whole number from {} to 2^63", least));
  return value_->get<Index>();
}

Shape Json::integers(Index least) const {
  if (kind() != Kind::list) refuse("a list");
  Shape all;
  for (const Json& item : items()) all.push_back(item.integer(least));
  return all;
}

std::string Json::spelling() const { return value_ ? value_->dump() : "null"; }

void Json::refuse(std::string_view expected) const {
  throw input_error("the metadata is damaged: {} is {} and not {}. {}", name_.substr(0, longest_excerpt),
                    value_ ? value_->dump(-1, ' ', true).substr(0, longest_excerpt) : "absent", expected,
                    replace_the_file);
}

}  // namespace eofkit::io
