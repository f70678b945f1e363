// Independent tasks on all ranks and threads, which may send each other their results.
#pragma once

#include "core/journal.hpp"
#include "parallel/mailbox.hpp"
#include "parallel/thread_pool.hpp"

namespace eofkit::parallel {

/// What a rank has of its own messages on their way, unless a single one is larger.
inline constexpr Index window_bytes = 8 * mebibyte;
/// With the buffers that it receives in, for messages of up to a mebibyte.
inline constexpr Index exchange_bytes = 12 * mebibyte;

struct Tasks {
  Index count = 0;  ///< This rank's.
  int threads = 1;
  std::string activity;  ///< For the progress report.
  std::function<void(Index task, int worker, Mailbox& mailbox)> run;
  /// Gets the messages for this rank, on any of its threads. They must not be empty.
  std::function<void(std::span<const std::byte> message)> receive;
  /// If set, it is called once this rank is done or has stopped. It must not throw, and no mail is served
  /// meanwhile.
  std::function<void()> after;
  Index window = window_bytes;
};

/// Collective. Ranks never wait for a common round. The first fault, or request to stop, stops all of them
/// soon, and is thrown on each.
void run_tasks(const Communicator& comm, ThreadPool& pool, const Tasks& tasks, const Journal& journal);

/// How many of `count` tasks this rank gets when they are dealt out, and the number of each.
[[nodiscard]] inline Index dealt_count(const Communicator& comm, Index count) {
  return even_share(count, comm.size(), comm.rank()).size();
}
[[nodiscard]] inline Index dealt_number(const Communicator& comm, Index task) {
  return task * comm.size() + comm.rank();
}

}  // namespace eofkit::parallel
