#include "parallel/progress.hpp"

#include "core/stop.hpp"

namespace eofkit::parallel {

void Progress::offer(const std::function<void()>& update) {
  if (!is_on()) return;
  enum : Index { go_on, save_now, stop };
  const bool is_due =
      comm_->is_root() && std::chrono::duration<double>(Clock::now() - last_saved_).count() >= interval_;
  const Index verdict = comm_->reduced<Index>(should_stop() ? stop : is_due ? save_now : go_on, Reduce::max);
  if (verdict == go_on) return;
  if (update) update();
  if (verdict == stop) throw SharedError({ErrorKind::stopped, "stopped"});
  save();
}

void Progress::save() {
  if (!is_on()) return;
  comm_->from_root([&] { saver_(entries_); });
  last_saved_ = Clock::now();
}

}  // namespace eofkit::parallel
