#include "core/journal.hpp"

#include <algorithm>
#include <utility>

namespace eofkit {

void Journal::tell(const std::function<void(std::string_view)>& listener, const std::string& draft) const {
  if (listener) listener(worded(draft, observer_.wording));
}

void Journal::keep(const std::string& draft) {
  const std::string text = worded(draft, Wording::flags);
  if (std::ranges::find(notices_, text) != notices_.end()) return;
  notices_.push_back(text);
  tell(observer_.notice, draft);
}

void Journal::progress(std::string_view activity, double fraction) const {
  if (observer_.progress) observer_.progress(activity, fraction);
}

void Journal::end_phase(std::string_view name) {
  auto phase = std::ranges::find(phases_, name, &Phase::name);
  if (phase == phases_.end()) phase = phases_.insert(phase, {std::string(name)});
  const Clock::time_point now = Clock::now();
  phase->seconds += std::chrono::duration<double>(now - std::exchange(phase_start_, now)).count();
}

}  // namespace eofkit
