#include "core/storage/page_buffer.hpp"

#include <new>

#include <sys/mman.h>

namespace eofkit {

PageBuffer::PageBuffer(Index bytes) : mapping_(nullptr, Unmap{0}) {
  constexpr Index huge_page = 2 * mebibyte;
  const auto wanted = static_cast<std::size_t>(round_up(bytes, huge_page));
  std::size_t mapped = wanted + huge_page;  // Room to align the start.
  start_ = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start_ == MAP_FAILED) throw std::bad_alloc();
  mapping_ = {start_, Unmap{mapped}};
  std::align(huge_page, wanted, start_, mapped);
#ifdef MADV_HUGEPAGE
  if (bytes >= huge_page) madvise(start_, wanted, MADV_HUGEPAGE);  // Advice: a refusal only costs speed.
#endif
}

void PageBuffer::Unmap::operator()(void* address) const noexcept { munmap(address, bytes); }

}  // namespace eofkit
