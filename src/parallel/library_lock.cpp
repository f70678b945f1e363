#include "parallel/library_lock.hpp"

#include <atomic>

namespace eofkit::parallel {
namespace {

/// Guests enter under the mutex, so none overtakes a thread that waits for them. They leave without it.
struct LibraryDoor {
  std::recursive_mutex mutex;
  std::atomic<int> guests = 0;
};

LibraryDoor& library_door() {
  static LibraryDoor door;
  return door;
}

}  // namespace

std::unique_lock<std::recursive_mutex> lock_libraries() {
  LibraryDoor& door = library_door();
  std::unique_lock lock(door.mutex);
  for (int guests = door.guests; guests > 0; guests = door.guests) door.guests.wait(guests);
  return lock;
}

LibraryGuest::LibraryGuest() {
  const std::scoped_lock lock(library_door().mutex);
  ++library_door().guests;
}

LibraryGuest::~LibraryGuest() {
  --library_door().guests;
  library_door().guests.notify_all();
}

}  // namespace eofkit::parallel
