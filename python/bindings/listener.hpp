#pragma once

#include <chrono>
#include <exception>

#include <nanobind/nanobind.h>

#include "eofkit/run.hpp"

namespace eofkit::python {

/// The interpreter's ear on one call, which runs without its lock: it gets the messages, and its signal
/// handlers get their turn. Make and destroy it with the lock held.
class Listener {
 public:
  /// `hear(is_notice, text)` and `show_progress(activity, fraction)` get text as bytes. If either or a
  /// handler raises, a call on one rank is abandoned, and others run to their end, since a rank cannot leave
  /// alone.
  Listener(nanobind::callable hear, nanobind::callable show_progress, bool is_alone)
      : hear_(std::move(hear)), show_progress_(std::move(show_progress)), is_alone_(is_alone) {}

  /// Valid while the listener lives.
  [[nodiscard]] Observer observer();

  /// Raises what Python code raised during the call, if anything.
  void raise_pending() const;

 private:
  using Clock = std::chrono::steady_clock;

  template <class Work>
  void in_python(Work work);
  void on_progress(std::string_view activity, double fraction);

  nanobind::callable hear_;
  nanobind::callable show_progress_;
  bool is_alone_;
  Clock::time_point last_heeded_ = Clock::now();
  std::exception_ptr raised_;
};

}  // namespace eofkit::python
