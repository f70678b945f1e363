#pragma once

#include <chrono>
#include <string_view>

#include "eofkit/coupled.hpp"
#include "eofkit/dynamics.hpp"
#include "eofkit/eof.hpp"
#include "eofkit/modes.hpp"
#include "eofkit/synth.hpp"

namespace eofkit::app {

/// What the user sees: results on standard output, and all else on standard error.
class Console {
 public:
  /// Ranks other than 0 have a console that prints nothing.
  explicit Console(bool speaks);

  /// Valid while the console lives. A quiet one passes on notices alone.
  [[nodiscard]] Observer observer(bool quiet);
  /// Flags, unless the Python package runs the program and sets EOFKIT_WORDING=keywords.
  [[nodiscard]] static Wording wording();

  /// These throw if standard output takes no more.
  void print(std::string_view text);
  void print(const EofResult& result);
  void print(const CoupledResult& result);
  void print(const PopResult& result);
  void print(const LfcaResult& result);
  void print(const ProjectResult& result);

  void print(const SynthResult& result);
  /// These go to standard error. An empty warning is none.
  void say(std::string_view text) { message("", text); }
  void warn(std::string_view text);
  void error(std::string_view text);

 private:
  using Clock = std::chrono::steady_clock;

  void message(std::string_view label, std::string_view text);
  /// A bar on a terminal; in a log, a plain line now and then. Short runs show neither. The Python package
  /// gets numbers, and draws its own bar.
  void progress(std::string_view activity, double fraction);
  void clear_bar();

  bool speaks_;
  bool on_terminal_;
  bool is_for_python_;
  bool bar_showing_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::time_point last_progress_ = start_;
};

}  // namespace eofkit::app
