// Building and using the tables of include/eofkit/options.hpp.
#pragma once

#include <optional>
#include <span>

#include "core/text.hpp"
#include "core/url.hpp"
#include "eofkit/option.hpp"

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

/// The type of each value in a member.
template <class Held>
struct ItemOf : std::type_identity<Held> {};
template <class Value>
struct ItemOf<std::vector<Value>> : std::type_identity<Value> {};
template <class Value>
struct ItemOf<std::optional<Value>> : std::type_identity<Value> {};

/// Builds the options of a request, or of a part that several requests have.
template <class Request>
class Table {
 public:
  /// The heading of the options that follow.
  Table& under(const char* group) {
    group_ = group;
    return *this;
  }

  /// `name` may start with a letter, as "o,output" does. A list is repeatable, and an enumeration needs no
  /// `value_name`. A `Format` stands in for `Text`.
  template <class Format = void, class Held>
  Table& add(std::string_view name, const char* value_name, Held Request::*member, const char* help) {
    using Value = typename ItemOf<Held>::type;
    using Form = std::conditional_t<std::is_void_v<Format>, Text<Value>, Format>;
    constexpr bool is_list = std::is_same_v<Held, std::vector<Value>>;
    const bool has_letter = name[1] == ',';
    Option<Request>& option =
        options.emplace_back(Option<Request>{std::string(name.substr(has_letter ? 2 : 0)),
                                             has_letter ? name[0] : '\0', value_name, group_, help, is_list});
    if constexpr (std::is_enum_v<Value>) option.value_name = join(words_for<Value>(), "|");
    option.set = [member, long_name = option.name](Request& request, std::string_view text) {
      try {
        if constexpr (is_list) {
          (request.*member).push_back(Form::parse(text));
        } else {
          request.*member = Form::parse(text);
        }
      } catch (const Error& expected) {
        throw input_error("<{}> takes {}, and not '{}'.", long_name, expected.what(), text);
      }
    };
    option.get = [member](const Request& request) {
      std::vector<std::string> texts;
      if constexpr (is_list) {
        for (const Value& value : request.*member) texts.push_back(Form::format(value));
      } else if (const std::optional<Value> value = request.*member) {
        texts.push_back(Form::format(*value));
      }
      return texts;
    };
    return *this;
  }

  /// Adds the options of a member, under their own headings.
  template <class Part>
  Table& add(Part Request::*member, const Table<Part>& table) {
    for (const Option<Part>& own : table.options)
      options.push_back(
          {own.name, own.letter, own.value_name, own.group, own.help, own.repeatable,
           [member, set = own.set](Request& request, std::string_view text) { set(request.*member, text); },
           [member, get = own.get](const Request& request) { return get(request.*member); }});
    return *this;
  }

  Table& add(const Table& table) {
    options.insert(options.end(), table.options.begin(), table.options.end());
    return *this;
  }

  std::vector<Option<Request>> options;

 private:
  const char* group_ = "";
};

/// An option's values, without the secrets of URLs.
template <class Request>
[[nodiscard]] std::vector<std::string> shown_values(const Option<Request>& option, const Request& request) {
  std::vector<std::string> values = option.get(request);
  for (std::string& value : values) {
    const std::size_t end = option.value_name.ends_with("VAR") ? value.rfind(':') : value.size();
    if (is_url(value)) value.replace(0, end, admit(value.substr(0, end)));
  }
  return values;
}

/// A command that repeats the request, with only the options that differ from their defaults.
template <class Request>
[[nodiscard]] std::string command_line(const char* command, std::span<const Option<Request>> options,
                                       const Request& request) {
  std::vector<std::string> words = {"eofkit", command};
  if constexpr (requires { request.modes.empty(); }) words.push_back(request.modes);
  if constexpr (requires { request.input; })
    words.insert(words.end(), request.input.paths.begin(), request.input.paths.end());
  if constexpr (requires { request.left; })
    words.insert(words.end(), request.left.input.paths.begin(), request.left.input.paths.end());
  std::ranges::transform(words, words.begin(), admit);
  for (const Option<Request>& entry : options) {
    const std::vector<std::string> values = shown_values(entry, request);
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
