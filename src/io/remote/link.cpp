#include "io/remote/link.hpp"

namespace eofkit::io::remote {

Allowance::Allowance(Index memory_cap)
    : cache_bytes((memory_cap >= 1024 * mebibyte  ? 96
                   : memory_cap >= 256 * mebibyte ? 24
                                                  : 6) *
                  mebibyte),
      connections(memory_cap >= 1024 * mebibyte  ? 128
                  : memory_cap >= 256 * mebibyte ? 32
                                                 : 12) {}

RangeCache::Piece Link::get(const Span& span) {
  std::unique_lock lock(mutex_);
  if (fault_ && fault_->first == span.name) throw Error(fault_->second);
  lock.unlock();
  try {
    return cache.get(span);
  } catch (const Error& error) {
    lock.lock();
    if (!fault_) fault_.emplace(span.name, error);
    throw;
  }
}

void Link::rethrow_fault() const {
  const std::scoped_lock lock(mutex_);
  if (fault_) throw Error(fault_->second.kind(), fault_->first + ": " + fault_->second.draft());
}

void Link::note_header_block(Index number) {
  constexpr std::size_t most = 3;
  const std::scoped_lock lock(mutex_);
  if (number == 0 || std::ranges::count(header_blocks_, number) > 0) return;
  header_blocks_.push_back(number);
  if (header_blocks_.size() > most) header_blocks_.pop_front();
}

std::deque<Index> Link::header_blocks() const {
  const std::scoped_lock lock(mutex_);
  return header_blocks_;
}

}  // namespace eofkit::io::remote
