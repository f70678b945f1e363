// One option of a command. options.hpp has the tables.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace eofkit {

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
};

}  // namespace eofkit
