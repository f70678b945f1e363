#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "core/messages/phrase.hpp"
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

  // Each takes a `phrase`, or what makes one. A notice that repeats an earlier one is dropped.
  void info(const std::same_as<std::string> auto& draft) const { tell(observer_.info, draft); }
  void notice(const std::same_as<std::string> auto& draft) { keep(draft); }
  template <class... Args>
  void info(fmt::format_string<Args...> format, Args&&... args) const {
    info(phrase(format, std::forward<Args>(args)...));
  }
  template <class... Args>
  void notice(fmt::format_string<Args...> format, Args&&... args) {
    keep(phrase(format, std::forward<Args>(args)...));
  }
  void progress(std::string_view activity, double fraction = -1) const;

  /// Adds the time since the previous call, or since construction, to the named phase.
  void end_phase(std::string_view name);

  /// With options as flags.
  [[nodiscard]] const std::vector<std::string>& notices() const { return notices_; }
  [[nodiscard]] const std::vector<Phase>& phases() const { return phases_; }

 private:
  using Clock = std::chrono::steady_clock;

  void tell(const std::function<void(std::string_view)>& listener, const std::string& draft) const;
  void keep(const std::string& draft);

  Observer observer_;
  std::vector<std::string> notices_;
  std::vector<Phase> phases_;
  Clock::time_point phase_start_ = Clock::now();
};

}  // namespace eofkit
