#include "parallel/tasks.hpp"

#include <atomic>

#include "parallel/resources.hpp"

namespace eofkit::parallel {

void run_tasks(const Communicator& comm, ThreadPool& pool, const Tasks& tasks, const Journal& journal) {
  std::atomic<bool> stopped = false;
  std::exception_ptr fault;
  const auto guarded = [&](const auto& work) {
    try {
      if (!stopped) work();
    } catch (...) {
      if (!stopped.exchange(true)) fault = std::current_exception();
    }
  };
  Mailbox mailbox(comm, window_bytes, [&](std::span<const std::byte> message) {
    if (message.empty()) stopped = true;
    guarded([&] { tasks.receive(message); });
  });

  std::atomic<Index> next = 0;
  const int threads = mpi_allows_threads() ? tasks.threads : 1;
  pool.run([&](int worker) {
    if (worker >= threads) return;
    for (Index task = next++; task < tasks.count && !stopped; task = next++) {
      if (worker == 0) journal.progress(tasks.activity, real(task) / real(tasks.count));
      guarded([&] { tasks.run(task, worker, mailbox); });
      mailbox.serve();
    }
  });
  for (int rank = 0; rank < comm.size() && fault; ++rank) {
    if (rank != comm.rank()) mailbox.post(rank, 0, [](std::span<std::byte> /*empty*/) {});
  }
  mailbox.finish();
  comm.share_fault(fault);
}

}  // namespace eofkit::parallel
