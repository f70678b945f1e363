// The program's command line as plain data, from which the man pages and completions are written.
#pragma once

#include <string>
#include <vector>

namespace eofkit::manual {

enum class Paths { none, files, folders };

/// What an option or an operand takes.
struct Value {
  std::string form;                ///< As help shows it, such as "N|all". Empty for a switch.
  std::vector<std::string> words;  ///< The literal words that it may be.
  Paths paths = Paths::none;       ///< What else it may name.
};

struct Option {
  std::vector<std::string> names;  ///< With their dashes, the long name last.
  Value value;
  std::string group;
  std::string help;
  std::string default_value;
  bool repeatable = false;
};

struct Operand {
  Value value;
  std::string help;
  bool repeatable = false;
};

struct Command {
  std::string name;
  std::string summary;
  std::string footer;  ///< The paragraphs that end its help.
  std::vector<Operand> operands;
  std::vector<Option> options;  ///< Those of a group are together.
};

struct Interface {
  Command program;  ///< What it takes without a command.
  std::vector<Command> commands;
};

[[nodiscard]] Interface describe_interface();

}  // namespace eofkit::manual
