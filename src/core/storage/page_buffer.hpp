#pragma once

#include <cstddef>
#include <memory>

#include "core/index.hpp"

namespace eofkit {

/// Zeroed memory straight from the kernel, in huge pages where it grants them. A page costs nothing until
/// it is touched, and all of it goes back to the system on destruction.
class PageBuffer {
 public:
  /// Throws std::bad_alloc.
  explicit PageBuffer(Index bytes);

  template <class Value>
  [[nodiscard]] Value* data() const {
    return static_cast<Value*>(start_);
  }

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(void* address) const noexcept;
  };

  std::unique_ptr<void, Unmap> mapping_;
  void* start_ = nullptr;
};

}  // namespace eofkit
