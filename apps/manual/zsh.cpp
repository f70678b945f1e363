#include <regex>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "formats.hpp"
#include "text.hpp"

namespace eofkit::manual {
namespace {

constexpr const char* zsh_script = R"sh(#compdef eofkit
# zsh completion for eofkit, generated from its option tables.

local -a commands=(@COMMANDS@
)
local command=eofkit
if ((CURRENT > 2)); then
  shift words
  ((CURRENT--))
  command=$words[1]
fi

case $command in
@CASES@esac
)sh";

/// Without the characters that would end a part of a specification for _arguments.
std::string zsh_escaped(const std::string& text) {
  return std::regex_replace(text, std::regex(R"([\\:\[\]])"), R"(\$&)");
}

/// ":MESSAGE:ACTION". Paths are offered where no word fits.
std::string zsh_value(const Value& value) {
  std::vector<std::string> attempts;
  if (!value.words.empty()) attempts.push_back(fmt::format("compadd -- {}", fmt::join(value.words, " ")));
  if (value.paths != Paths::none) attempts.emplace_back(value.paths == Paths::files ? "_files" : "_files -/");
  const std::string action = attempts.empty() ? " " : fmt::format("{{{}}}", fmt::join(attempts, " || "));
  return fmt::format(":{}:{}", replaced(value.form, ":", "\\:"), action);
}

std::string zsh_option(const Option& option, const std::string& name) {
  const std::string repetition = option.repeatable ? "*" : fmt::format("({})", fmt::join(option.names, " "));
  const std::string help = "[" + zsh_escaped(option.help) + "]";
  if (option.value.form.empty()) return repetition + name + help;
  return repetition + name + (name.starts_with("--") ? "=" : "+") + help + zsh_value(option.value);
}

std::string zsh_case(const Command& command, std::vector<std::string> specifications = {}) {
  for (const Operand& operand : command.operands)
    specifications.push_back((operand.repeatable ? "*" : "") + zsh_value(operand.value));
  for (const Option& option : command.options) {
    for (const std::string& name : option.names) specifications.push_back(zsh_option(option, name));
  }
  std::string text = command.name + ")\n  _arguments -S :";
  for (const std::string& specification : specifications) text += " \\\n    " + shell_quoted(specification);
  return text + "\n  ;;\n";
}

}  // namespace

std::string zsh_completion(const Interface& interface) {
  std::string commands;
  std::string cases = zsh_case(interface.program, {":command:{_describe command commands}"});
  for (const Command& command : interface.commands) {
    commands += "\n  " + shell_quoted(command.name + ":" + command.summary);
    cases += zsh_case(command);
  }
  return replaced(replaced(zsh_script, "@COMMANDS@", commands), "@CASES@", cases);
}

}  // namespace eofkit::manual
