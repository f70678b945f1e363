#include "parallel/thread_pool.hpp"

namespace eofkit::parallel {

ThreadPool::ThreadPool(int workers) {
  for (int worker = 1; worker < workers; ++worker) {
    threads_.emplace_back([this, worker](const std::stop_token& stop) { serve(stop, worker); });
  }
}

void ThreadPool::run(const std::function<void(int)>& task) {
  std::unique_lock lock(mutex_);
  task_ = &task;
  busy_ = size();
  ++generation_;
  lock.unlock();
  changed_.notify_all();

  perform(0);

  lock.lock();
  changed_.wait(lock, [&] { return busy_ == 0; });
  if (fault_) std::rethrow_exception(std::exchange(fault_, nullptr));
}

void ThreadPool::share(Index count, const std::function<void(Range, int)>& task) {
  run([&](int worker) { task(even_share(count, size(), worker), worker); });
}

void ThreadPool::share_in_blocks(Index count, Index block_size, const std::function<void(Range, int)>& task) {
  share(count, [&](Range own, int worker) {
    for (Index first = own.begin; first < own.end; first += block_size)
      task(intersect({first, first + block_size}, own), worker);
  });
}

void ThreadPool::serve(const std::stop_token& stop, int worker) {
  for (Index served = 0;; ++served) {
    {
      std::unique_lock lock(mutex_);
      if (!changed_.wait(lock, stop, [&] { return generation_ > served; })) return;
    }
    perform(worker);
  }
}

void ThreadPool::perform(int worker) {
  std::exception_ptr fault;
  try {
    (*task_)(worker);
  } catch (...) {
    fault = std::current_exception();
  }
  const std::scoped_lock lock(mutex_);
  if (!fault_) fault_ = fault;
  if (--busy_ == 0) changed_.notify_all();
}

}  // namespace eofkit::parallel
