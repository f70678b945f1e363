#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "eofkit/run.hpp"

namespace eofkit {

/// The record of one run on one rank: it passes messages to the observer, keeps the notices for the output
/// and times the phases. Only rank 0 has an observer, so a notice must be raised there to be seen.
class Journal {
 public:
  struct Phase {
    std::string name;
    double seconds = 0;
  };

  explicit Journal(Observer observer = {}) : observer_(std::move(observer)) {}

  void info(std::string_view text) const;
  /// A notice that repeats an earlier one is dropped.
  void notice(const std::string& text);
  void progress(std::string_view activity, double fraction = -1) const;

  /// Adds the time since the previous call, or since construction, to the named phase.
  void end_phase(std::string_view name);

  [[nodiscard]] const std::vector<std::string>& notices() const { return notices_; }
  [[nodiscard]] const std::vector<Phase>& phases() const { return phases_; }

 private:
  using Clock = std::chrono::steady_clock;

  Observer observer_;
  std::vector<std::string> notices_;
  std::vector<Phase> phases_;
  Clock::time_point phase_start_ = Clock::now();
};

}  // namespace eofkit
