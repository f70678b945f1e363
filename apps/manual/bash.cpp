#include <fmt/format.h>
#include <fmt/ranges.h>

#include "formats.hpp"
#include "text.hpp"

namespace eofkit::manual {
namespace {

constexpr const char* bash_script = R"sh(# bash completion for eofkit, generated from its option tables.

# _eofkit_expect COMMAND SLOT: sets `words`, and `paths` to readline's way of completing anything else. The slot is
# "-" for the names of options, an option for its value, or an operand's number. Fails if nothing goes there.
_eofkit_expect() {
  case "$1 $2" in
@CASES@  *) return 1 ;;
  esac
}

_eofkit() {
  local typed command=eofkit word slot='' operand=0 words='' paths=''
  # COMP_WORDS is also split at colons and equals signs. The dot keeps an empty last word.
  # shellcheck disable=SC2162  # A backslash escapes a space here too.
  read -a typed <<<"${COMP_LINE:0:COMP_POINT}."
  ((${#typed[@]} == 2)) || command=${typed[1]}

  for word in "${typed[@]:2:${#typed[@]} > 2 ? ${#typed[@]} - 3 : 0}"; do
    if [[ -n $slot ]]; then
      slot=''
    elif [[ $word != -* ]]; then
      ((++operand))
    elif _eofkit_expect "$command" "$word"; then
      slot=$word
    fi
  done
  case $slot,${typed[-1]} in
  ,--*=*) slot=${typed[-1]%%=*} ;;
  ,-*) slot=- ;;
  ,*) slot=$operand ;;
  esac

  _eofkit_expect "$command" "$slot" || return 0
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
  [[ -z $paths ]] || compopt -o "$paths"
}

complete -F _eofkit eofkit
)sh";

std::string bash_case(const std::string& pattern, const Value& value) {
  const char* paths = value.paths == Paths::files     ? "default"
                      : value.paths == Paths::folders ? "dirnames"
                                                      : "";
  return fmt::format("  {}) words='{}' paths='{}' ;;\n", pattern, fmt::join(value.words, " "), paths);
}

std::string bash_cases(const Command& command) {
  const auto pattern = [&](const std::string& slot) { return shell_quoted(command.name + " " + slot); };
  std::string cases;
  Value long_names;
  for (const Option& option : command.options) {
    long_names.words.push_back(option.names.back());
    if (option.value.form.empty()) continue;
    for (const std::string& name : option.names) cases += bash_case(pattern(name), option.value);
  }
  cases += bash_case(pattern("-"), long_names);
  for (int place = 0; const Operand& operand : command.operands)
    cases += bash_case(operand.repeatable ? pattern("") + "[0-9]*" : pattern(std::to_string(place++)),
                       operand.value);
  return cases;
}

}  // namespace

std::string bash_completion(const Interface& interface) {
  Value command_names;
  std::string cases = bash_cases(interface.program);
  for (const Command& command : interface.commands) {
    command_names.words.push_back(command.name);
    cases += bash_cases(command);
  }
  return replaced(bash_script, "@CASES@", bash_case("'eofkit 0'", command_names) + cases);
}

}  // namespace eofkit::manual
