#pragma once

#include <mutex>

namespace eofkit::parallel {

/// Held around every call into MPI or HDF5 that a worker thread can reach. Neither library is thread-safe,
/// and HDF5 calls MPI, so they share one lock.
[[nodiscard]] inline std::unique_lock<std::recursive_mutex> lock_libraries() {
  static std::recursive_mutex mutex;
  return std::unique_lock(mutex);
}

}  // namespace eofkit::parallel
