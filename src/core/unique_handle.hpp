#pragma once

#include <utility>

namespace eofkit {

/// Owns a C library's integer handle. Negative values mean "none", as in POSIX, HDF5 and netCDF.
template <class Id, auto Close>
class UniqueHandle {
 public:
  UniqueHandle() = default;
  explicit UniqueHandle(Id id) : id_(id) {}
  UniqueHandle(const UniqueHandle&) = delete;
  UniqueHandle(UniqueHandle&& other) noexcept : id_(other.release()) {}
  UniqueHandle& operator=(const UniqueHandle&) = delete;
  UniqueHandle& operator=(UniqueHandle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~UniqueHandle() {
    if (id_ >= 0) Close(id_);
  }

  [[nodiscard]] Id get() const { return id_; }
  [[nodiscard]] bool valid() const { return id_ >= 0; }
  /// Gives up ownership, for a close whose result matters.
  Id release() { return std::exchange(id_, -1); }

 private:
  Id id_ = -1;
};

}  // namespace eofkit
