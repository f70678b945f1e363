// Building and using the tables of include/eofkit/options.hpp.
#pragma once

#include <optional>

#include "core/text.hpp"
#include "eofkit/options.hpp"

namespace eofkit::spec {

/// An enumeration's words on the command line, in the order of its values.
template <class Enum>
[[nodiscard]] std::vector<std::string> words_for();

template <class Enum>
[[nodiscard]] std::string word_for(Enum value) {
  return words_for<Enum>().at(static_cast<std::size_t>(value));
}

/// How a type of value is written as text. `parse` throws an input error that says what it expected.
template <class Value>
struct Text {
  static Value parse(std::string_view text) {
    if constexpr (std::is_same_v<Value, std::string>) {
      if (text.empty()) throw input_error("a name");
      return std::string(text);
    } else if constexpr (std::is_enum_v<Value>) {
      const std::vector<std::string> words = words_for<Value>();
      const auto found = std::ranges::find(words, text);
      if (found == words.end()) throw input_error("one of {}", join(words));
      return static_cast<Value>(found - words.begin());
    } else if constexpr (std::is_same_v<Value, bool>) {
      if (!is_one_of(text, {"true", "false"})) throw input_error("no value");
      return text == "true";
    } else if constexpr (std::is_integral_v<Value>) {
      const auto number = parse_integer(text);
      if (!number || *number < 0 || !std::in_range<Value>(*number))
        throw input_error("a whole number that is not negative");
      return static_cast<Value>(*number);
    } else {
      const auto number = parse_number(text);
      if (!number) throw input_error("a number");
      return *number;
    }
  }

  static std::string format(const Value& value) {
    if constexpr (std::is_enum_v<Value>) {
      return word_for(value);
    } else {
      return fmt::format("{}", value);
    }
  }
};

struct Description {
  const char* name;
  char letter;
  const char* value_name;
  const char* group;
  const char* help;
};

/// The type of each value in a member.
template <class Held>
struct ItemOf : std::type_identity<Held> {};
template <class Value>
struct ItemOf<std::vector<Value>> : std::type_identity<Value> {};
template <class Value>
struct ItemOf<std::optional<Value>> : std::type_identity<Value> {};

/// An option for the member that `member(request)` refers to: a plain value, an optional one, or a list.
/// `Format` stands in for `Text` where a value has a form of its own.
template <class Request, class Format = void, class Member>
[[nodiscard]] Option<Request> option(const Description& description, Member member) {
  using Held = std::remove_cvref_t<decltype(member(std::declval<Request&>()))>;
  using Value = typename ItemOf<Held>::type;
  constexpr bool is_list = std::is_same_v<Held, std::vector<Value>>;
  constexpr bool is_optional = std::is_same_v<Held, std::optional<Value>>;
  using Form = std::conditional_t<std::is_void_v<Format>, Text<Value>, Format>;

  Option<Request> result{description.name,  description.letter, description.value_name,
                         description.group, description.help,   is_list};
  if constexpr (std::is_enum_v<Value>) result.value_name = join(words_for<Value>(), "|");
  result.set = [member, name = result.name](Request& request, std::string_view text) {
    try {
      if constexpr (is_list) {
        member(request).push_back(Form::parse(text));
      } else {
        member(request) = Form::parse(text);
      }
    } catch (const Error& expected) {
      throw input_error("<{}> takes {}, and not '{}'.", name, expected.what(), text);
    }
  };
  result.get = [member](const Request& request) -> std::vector<std::string> {
    if constexpr (is_list) {
      std::vector<std::string> texts;
      for (const Value& value : member(request)) texts.push_back(Form::format(value));
      return texts;
    } else if constexpr (is_optional) {
      return member(request) ? std::vector{Form::format(*member(request))} : std::vector<std::string>();
    } else {
      return {Form::format(member(request))};
    }
  };
  return result;
}

/// A command that repeats the request, with only the options that differ from their defaults.
template <class Request>
[[nodiscard]] std::string command_line(const char* command, std::span<const Option<Request>> options,
                                       const Request& request) {
  std::vector<std::string> words = {"eofkit", command};
  if constexpr (requires { request.modes.empty(); }) words.push_back(request.modes);
  if constexpr (requires { request.input; })
    words.insert(words.end(), request.input.paths.begin(), request.input.paths.end());
  for (const Option<Request>& entry : options) {
    const std::vector<std::string> values = entry.get(request);
    if (values == entry.get(Request())) continue;
    for (const std::string& value : values) {
      words.push_back("--" + entry.name);
      if (!entry.value_name.empty()) words.push_back(value);
    }
  }
  std::ranges::transform(words, words.begin(), shell_quoted);
  return join(words, " ");
}

}  // namespace eofkit::spec
