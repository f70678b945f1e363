#include "core/stop.hpp"

#include <atomic>

#include "eofkit/error.hpp"
#include "eofkit/run.hpp"

namespace eofkit {
namespace {

// NOLINTBEGIN(*-avoid-non-const-global-variables): a signal handler has nothing else to go by.
std::atomic<bool> is_requested;
std::atomic<bool> is_heeded;
// NOLINTEND(*-avoid-non-const-global-variables)

}  // namespace

void request_stop() noexcept { is_requested = true; }

StopListener::StopListener() { is_heeded = true; }

StopListener::~StopListener() {
  is_heeded = false;
  is_requested = false;
}

StopDelay::StopDelay() : was_heeded_(is_heeded.exchange(false)) {}

StopDelay::~StopDelay() { is_heeded = was_heeded_; }

bool should_stop() noexcept { return is_requested && is_heeded; }

void throw_if_stopped() {
  if (should_stop()) throw Error(ErrorKind::stopped, "stopped");
}

}  // namespace eofkit
