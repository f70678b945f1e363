#pragma once

#include <mutex>

namespace eofkit::parallel {

/// Held around every call into MPI or HDF5 that a worker thread can reach. Neither library is thread-safe,
/// and HDF5 calls MPI, so they share one lock. It waits for all guests to leave.
[[nodiscard]] std::unique_lock<std::recursive_mutex> lock_libraries();

/// Held around the caller's own code, which may use the very same libraries under locks of its own. Any
/// number of threads may be guests at once. A guest must not call `lock_libraries`.
class LibraryGuest {
 public:
  LibraryGuest();
  LibraryGuest(const LibraryGuest&) = delete;
  LibraryGuest& operator=(const LibraryGuest&) = delete;
  ~LibraryGuest();
};

}  // namespace eofkit::parallel
