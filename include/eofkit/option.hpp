// One option of a command. options.hpp has the tables.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace eofkit {

/// What an option applies to. A command of two fields has a row for each in its table, of the same name.
enum class FieldScope { all, left, right };

template <class Request>
struct Option {
  std::string name;  ///< The long name, without dashes.
  char letter = 0;   ///< The short name, or 0.
  std::string
      value_name;     ///< The form of the value, for help. Empty for a switch, which takes "true" or "false".
  std::string group;  ///< The heading under which help lists it.
  std::string help;
  bool repeatable = false;
  /// Parses one value into the request. Throws an input Error that names the option.
  std::function<void(Request&, std::string_view)> set;
  /// The request's values, as text that `set` accepts.
  std::function<std::vector<std::string>(const Request&)> get;
  FieldScope scope = FieldScope::all;
};

/// The option that a name stands for, before or after --with. Null if there is none.
template <class Request>
[[nodiscard]] const Option<Request>* find_option(std::span<const Option<Request>> options,
                                                 std::string_view name, bool is_after_with) {
  for (const Option<Request>& option : options) {
    if (option.name == name && option.scope != (is_after_with ? FieldScope::left : FieldScope::right))
      return &option;
  }
  return nullptr;
}

}  // namespace eofkit
