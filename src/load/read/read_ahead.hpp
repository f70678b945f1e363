// Telling servers of reads before their turn, so that no reader waits for a round trip, and telling those who
// compute arrays, so that they work on several chunks at once.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>

#include "io/lent/lent_file.hpp"
#include "io/remote/network.hpp"

namespace eofkit::load {

/// For `count` reads that are made in order, by any number of threads. Its lead doubles with each round trip
/// while the network has room, so several that run at once share that evenly. Reads of computed arrays are
/// all announced at once. With neither those nor URLs it does nothing.
class ReadAhead {
 public:
  /// Returns false if it is too early for this read.
  using Announce = std::function<bool(Index read, int worker)>;

  ReadAhead(Index count, Announce announce) : count_(count), announce_(std::move(announce)) {}

  /// Before each read.
  void reach(Index read, int worker = 0) {
    if (!has_room()) return;
    std::unique_lock lock(mutex_, std::defer_lock);
    if (read >= next_) {
      lock.lock();  // Another thread may be announcing this very read.
    } else if (!lock.try_lock()) {
      return;
    }
    next_ = std::max<Index>(next_, read);
    const Index end = is_eager_ ? count_ : std::min(count_, std::max(next_ + 2, read + first_lead));
    while (next_ < end && has_room() && announce_(next_, worker)) ++next_;
  }

 private:
  static constexpr Index first_lead = 16;

  [[nodiscard]] bool has_room() const { return is_eager_ || io::remote::has_room(); }

  bool is_eager_ = io::has_computed_arrays();
  Index count_;
  Announce announce_;
  std::mutex mutex_;
  std::atomic<Index> next_ = 0;
};

}  // namespace eofkit::load
