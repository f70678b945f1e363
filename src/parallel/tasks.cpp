#include "parallel/tasks.hpp"

#include <atomic>

#include "core/stop.hpp"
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
  Mailbox mailbox(comm, tasks.window, [&](std::span<const std::byte> message) {
    if (message.empty()) stopped = true;
    guarded([&] { tasks.receive(message); });
  });

  std::atomic<Index> next = 0;
  const int threads = mpi_allows_threads() ? tasks.threads : 1;
  pool.run([&](int worker) {
    if (worker >= threads) return;
    for (Index task = next++; task < tasks.count && !stopped; task = next++) {
      guarded([&] {
        if (worker == 0) journal.progress(tasks.activity, real(task) / real(tasks.count));
        throw_if_stopped();
        tasks.run(task, worker, mailbox);
      });
      mailbox.serve();
    }
  });
  if (tasks.after) tasks.after();
  // An empty message says stop. Whoever stops passes it on, so a rank sends only log₂ of the ranks' number.
  for (Index distance = 1; distance < comm.size() && stopped; distance *= 2)
    mailbox.post(static_cast<int>((comm.rank() + distance) % comm.size()), 0,
                 [](std::span<std::byte> /*empty*/) {});
  mailbox.finish();
  comm.share_fault(fault);
}

}  // namespace eofkit::parallel
