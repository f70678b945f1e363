#pragma once

#include <string>
#include <variant>

#include <CLI/CLI.hpp>

#include "eofkit/options.hpp"

namespace eofkit::app {

/// The answer to --help or --version.
struct PrintText {
  std::string text;
};

struct Invocation {
  std::variant<PrintText, EofRequest, ProjectRequest, ReconstructRequest, ReportRequest, InfoRequest,
               RechunkRequest, ExtractRequest, StatsRequest, SynthRequest>
      command;
  bool quiet = false;
};

/// Gives `app` every command with its options. Parsing then fills `invocation`.
void declare_commands(CLI::App& app, Invocation& invocation);

/// Throws an input error that says what is wrong.
[[nodiscard]] Invocation parse_command_line(int argc, const char* const* argv);

}  // namespace eofkit::app
