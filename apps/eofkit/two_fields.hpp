// The command lines of `mca` and `cca`, where inputs and some options belong to a field by where they stand.
#pragma once

#include <map>
#include <set>

#include <CLI/CLI.hpp>

#include "eofkit/options.hpp"

namespace eofkit::app {

/// Whether an option is left for `apply_by_position`.
template <class Request>
[[nodiscard]] bool is_positional(const Option<Request>& option) {
  return option.scope != FieldScope::all || option.name == "with";
}

/// It takes the inputs of both fields.
inline void add_left_operand(CLI::App& command) {
  command
      .add_option("LEFT", CLI::callback_t(),
                  "The left field's files, Zarr stores, folders, quoted globs or @list.txt")
      ->expected(1, -1)
      ->allow_extra_args()
      ->required();
}

/// Goes through a parsed command line from left to right.
template <class Request>
void apply_by_position(const CLI::App& command, std::span<const Option<Request>> options, Request& request) {
  std::map<const CLI::Option*, std::size_t> taken;
  std::set<const Option<Request>*> given;
  bool is_after_with = false;
  for (const CLI::Option* parsed : command.parse_order()) {
    const std::string& value = parsed->results().at(taken[parsed]++);
    if (parsed->get_positional()) {
      (is_after_with ? request.right : request.left).input.paths.push_back(value);
      continue;
    }
    const std::string& name = parsed->get_lnames().at(0);
    is_after_with |= name == "with";
    const Option<Request>* option = find_option(options, name, is_after_with);
    if (option == nullptr || !is_positional(*option)) continue;
    if (!given.insert(option).second && !option->repeatable)
      throw Error(ErrorKind::input,
                  "--" + name + " is given twice for one field. The right field's follows --with.");
    option->set(request, value);
  }
  // The parser splits such a word, and its pieces have no place in the order.
  if (const CLI::Option* inputs = command.get_option("LEFT"); taken[inputs] != inputs->count())
    throw Error(ErrorKind::input, "an input is named like a [list]. Put ./ before it.");
}

}  // namespace eofkit::app
