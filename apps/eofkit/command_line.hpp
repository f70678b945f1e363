#pragma once

#include <string>
#include <variant>

#include <CLI/CLI.hpp>

#include "eofkit/options.hpp"

namespace eofkit::app {

/// What a command prints: a description, or the table of a result.
using Printout =
    std::variant<std::string, EofResult, CoupledResult, PopResult, LfcaResult, ProjectResult, SynthResult>;

struct Invocation {
  /// Collective. Runs the command, or gives the answer to --help or --version.
  std::function<Printout(MPI_Comm, const Observer&)> run;
  bool keeps_checkpoints = false;
  bool quiet = false;
};

/// Gives `app` every command with its options. Parsing then fills `invocation`.
void declare_commands(CLI::App& app, Invocation& invocation);

/// Throws an input error that says what is wrong.
[[nodiscard]] Invocation parse_command_line(int argc, const char* const* argv);

}  // namespace eofkit::app
