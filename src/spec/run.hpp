// What every command's request has: its input, outputs and resources.
#pragma once

#include "eofkit/run.hpp"
#include "spec/input.hpp"
#include "spec/option_table.hpp"

namespace eofkit::spec {

struct Run {
  std::string command;  ///< A line that repeats the request.
  Input input;
  std::vector<std::string> other_inputs;  ///< Files that the command reads besides those of `input`.
  std::string output;                     ///< Empty for none, as with the next.
  std::string stats;
  Budget budget;
  int threads = 0;
  Checkpoints checkpoints;
  bool explain = false;        ///< Then nothing is written.
  bool writes_tables = false;  ///< Whether the output is a folder of them.
  bool keeps_to_box = false;   ///< Whether nothing outside the input's latitudes and longitudes is read.
  std::string factor;          ///< A variable of the inputs that the field is multiplied by.

  /// The field after --with. The members of the same names above are then the left one's.
  struct RightField {
    Input input;
    bool keeps_to_box = false;
    std::string factor;
  };
  std::optional<RightField> right;

  /// Throws an input error, with an example of a name, if the output is needed and not given.
  void require_output(std::string_view example) const;
  /// Throws an input error that gives the advice if the output's name ends in one of these.
  void refuse_output(std::initializer_list<std::string_view> suffixes, std::string_view advice) const;
};

/// Throws an input error for settings that make no sense.
void check(const Run& run);

/// Takes what the request has of these. Saved modes are the input of a command that has no other.
template <class Request>
[[nodiscard]] Run parse_run(const char* name, std::span<const Option<Request>> options,
                            const Request& request) {
  Run run{.command = command_line(name, options, request), .budget = request.budget};
  if constexpr (requires { request.input; }) {
    run.input = parse(request.input);
  } else {
    run.input.paths = {admit(request.modes)};
  }
  if constexpr (requires { request.output; }) run.output = request.output;
  if constexpr (requires { request.stats; }) run.stats = request.stats;
  if constexpr (requires { request.threads; }) run.threads = request.threads;
  if constexpr (requires { request.svd; }) run.threads = request.svd.threads;
  if constexpr (requires { request.checkpoints; }) run.checkpoints = request.checkpoints;
  if constexpr (requires { request.explain; }) run.explain = request.explain;
  check(run);
  return run;
}

}  // namespace eofkit::spec
