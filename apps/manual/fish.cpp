#include <fmt/format.h>
#include <fmt/ranges.h>

#include "formats.hpp"
#include "text.hpp"

namespace eofkit::manual {
namespace {

constexpr const char* fish_preamble = R"sh(# fish completion for eofkit, generated from its option tables.

# Whether that is the command on the line. It is "eofkit" until one has been typed.
function __eofkit_in --argument-names command
    set --local typed (commandline --current-process --tokenize --cut-at-cursor) eofkit
    test $typed[2] = $command
end

)sh";

std::string fish_rule(const std::string& condition, const std::string& settings) {
  return fmt::format("complete --command eofkit --condition '__eofkit_in {}' {}\n", condition, settings);
}

std::string fish_value(const Value& value) {
  std::vector<std::string> offers = value.words;
  if (value.paths == Paths::folders) offers.emplace_back("(__fish_complete_directories)");
  return fmt::format("{} --arguments '{}'", value.paths == Paths::files ? "--force-files" : "--no-files",
                     fmt::join(offers, " "));
}

std::string fish_option(const Option& option) {
  std::string settings;
  for (const std::string& name : option.names)
    settings += name.starts_with("--") ? "--long-option " + name.substr(2) + " "
                                       : "--short-option " + name.substr(1) + " ";
  if (!option.value.form.empty()) settings += "--require-parameter " + fish_value(option.value) + " ";
  return settings + "--description " + shell_quoted(option.help);
}

/// fish offers files wherever no rule forbids them.
std::string fish_rules(const Command& command) {
  std::string rules = command.operands.empty() ? fish_rule(command.name, "--no-files") : "";
  for (const Operand& operand : command.operands) {
    if (operand.value.words.empty()) continue;
    const std::string until_typed = fmt::format("{}; and not __fish_seen_subcommand_from {}", command.name,
                                                fmt::join(operand.value.words, " "));
    rules += fish_rule(until_typed, fish_value(operand.value));
  }
  for (const Option& option : command.options) rules += fish_rule(command.name, fish_option(option));
  return rules;
}

}  // namespace

std::string fish_completion(const Interface& interface) {
  std::string script = fish_preamble + fish_rules(interface.program);
  for (const Command& command : interface.commands) {
    script += fish_rule("eofkit",
                        "--arguments " + command.name + " --description " + shell_quoted(command.summary));
    script += fish_rules(command);
  }
  return script;
}

}  // namespace eofkit::manual
