// The other side of `request_stop`.
#pragma once

namespace eofkit {

/// While one lives, requests to stop are heeded. One that is still open when it ends is spent.
class StopListener {
 public:
  StopListener();
  StopListener(const StopListener&) = delete;
  StopListener& operator=(const StopListener&) = delete;
  ~StopListener();
};

/// While one lives, a request to stop waits.
class StopDelay {
 public:
  StopDelay();
  StopDelay(const StopDelay&) = delete;
  StopDelay& operator=(const StopDelay&) = delete;
  ~StopDelay();

 private:
  bool was_heeded_;
};

/// On this rank.
[[nodiscard]] bool should_stop() noexcept;
/// For long local work, whose faults its caller shares with the other ranks.
void throw_if_stopped();

}  // namespace eofkit
