#include "interface.hpp"

#include <regex>

#include "command_line.hpp"

namespace eofkit::manual {
namespace {

bool matches(const std::string& text, const char* pattern) {
  return std::regex_match(text, std::regex(pattern));
}

std::vector<std::string> split(const std::string& text, const char* separator_pattern) {
  const std::regex separator(separator_pattern);
  return {std::sregex_token_iterator(text.begin(), text.end(), separator, -1), {}};
}

/// In a form such as "auto|none|FILE:VAR", capitals stand for something, and the rest is literal.
Value option_value(const std::string& form) {
  Value value{form};
  for (const std::string& choice : split(form, R"(\|)")) {
    if (matches(choice, "[a-z][-a-z0-9_]*|[0-9]+")) {
      value.words.push_back(choice);
    } else if (matches(choice, "[a-z]+(,[a-z]+)+")) {
      for (const std::string& word : split(choice, ",")) value.words.push_back(word);
      value.words.push_back(choice);
    } else if (matches(choice, R"(.*FILE.*|[A-Z]+\.[a-z]+)")) {
      value.paths = Paths::files;
    } else if (choice == "DIR") {
      value.paths = Paths::folders;
    }
  }
  return value;
}

/// An operand is a file, unless its help is a list of words, such as "nao, ao or sam".
Operand describe_operand(const CLI::Option& declared) {
  Operand operand{{declared.get_name()}, declared.get_description(), declared.get_expected_max() > 1};
  if (matches(operand.help, "[a-z0-9]+(, [a-z0-9]+)* or [a-z0-9]+")) {
    operand.value.words = split(operand.help, ", | or ");
  } else {
    operand.value.paths = Paths::files;
  }
  return operand;
}

Option describe_option(const CLI::Option& declared) {
  Option option{.group = declared.get_group(),
                .help = declared.get_description(),
                .repeatable = declared.get_multi_option_policy() == CLI::MultiOptionPolicy::TakeAll};
  for (const std::string& letter : declared.get_snames()) option.names.push_back("-" + letter);
  for (const std::string& name : declared.get_lnames()) option.names.push_back("--" + name);
  if (declared.get_items_expected_max() > 0) {
    option.value = option_value(declared.get_type_name());
    option.default_value = declared.get_default_str();
  }
  return option;
}

Command describe_command(const CLI::App& declared) {
  Command command{declared.get_name(), declared.get_description(), declared.get_footer()};
  for (const std::string& group : declared.get_groups()) {
    for (const CLI::Option* option : declared.get_options()) {
      if (option->get_group() != group) continue;
      if (option->nonpositional()) {
        command.options.push_back(describe_option(*option));
      } else {
        command.operands.push_back(describe_operand(*option));
      }
    }
  }
  return command;
}

}  // namespace

Interface describe_interface() {
  CLI::App parser;
  app::Invocation unused;
  app::declare_commands(parser, unused);
  Interface interface = {describe_command(parser)};
  for (const CLI::App* command : parser.get_subcommands([](const CLI::App*) { return true; }))
    interface.commands.push_back(describe_command(*command));
  return interface;
}

}  // namespace eofkit::manual
