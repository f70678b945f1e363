#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "core/index.hpp"

namespace eofkit::parallel {

/// A rank's threads, for fork-join work. Worker 0 is the calling thread.
class ThreadPool {
 public:
  explicit ThreadPool(int workers);

  [[nodiscard]] int size() const { return static_cast<int>(threads_.size()) + 1; }

  /// Calls `task(worker)` once on each worker and waits for all. Rethrows one of their exceptions.
  void run(const std::function<void(int worker)>& task);

  /// Gives each worker a fixed, even share of [0, count), so that sums do not depend on timing.
  void share(Index count, const std::function<void(Range share, int worker)>& task);
  /// The same, with each share cut into blocks of at most `block_size`.
  void share_in_blocks(Index count, Index block_size,
                       const std::function<void(Range block, int worker)>& task);

 private:
  void serve(const std::stop_token& stop, int worker);
  void perform(int worker);

  std::mutex mutex_;
  std::condition_variable_any changed_;
  const std::function<void(int)>* task_ = nullptr;
  Index generation_ = 0;  ///< Counts tasks, so that a worker knows a new one.
  int busy_ = 0;
  std::exception_ptr fault_;
  std::vector<std::jthread> threads_;  ///< Last, so that they stop before the rest is destroyed.
};

}  // namespace eofkit::parallel
