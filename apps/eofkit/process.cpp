#include "process.hpp"

#include <csignal>

#include <malloc.h>

#include "eofkit/run.hpp"

namespace eofkit::app {
namespace {

extern "C" void end_cleanly(int signal) {
  remove_partial_outputs();
  (void)std::signal(signal, SIG_DFL);
  (void)std::raise(signal);
}

extern "C" void ask_to_stop(int /*signal*/) { request_stop(); }

volatile std::sig_atomic_t held_signal = 0;  // NOLINT(*-avoid-non-const-global-variables)

extern "C" void hold(int signal) { held_signal = signal; }

/// One is ignored under nohup, for instance.
void handle_unless_ignored(int signal, void (*handler)(int)) {
  if (std::signal(signal, handler) == SIG_IGN) (void)std::signal(signal, SIG_IGN);
}

}  // namespace

void tame_allocator() {
#ifdef __GLIBC__
  // By default these thresholds rise with use, until freed buffers of 32 MiB stay resident.
  constexpr int threshold = 4 << 20;
  mallopt(M_MMAP_THRESHOLD, threshold);  // NOLINT(concurrency-mt-unsafe)
  mallopt(M_TRIM_THRESHOLD, threshold);  // NOLINT(concurrency-mt-unsafe)
#endif
}

void hold_signals() {
  for (const int signal : {SIGUSR1, SIGTERM}) handle_unless_ignored(signal, hold);
  (void)std::signal(SIGXFSZ, SIG_IGN);  // A write then fails with a message, MPI's own too.
}

void handle_signals(bool keeps_checkpoints) {
  for (const int signal : {SIGINT, SIGHUP, SIGXCPU}) handle_unless_ignored(signal, end_cleanly);
  for (const int signal : {SIGUSR1, SIGTERM})
    handle_unless_ignored(signal, keeps_checkpoints ? ask_to_stop : end_cleanly);
  if (held_signal != 0) (void)std::raise(held_signal);
}

}  // namespace eofkit::app
