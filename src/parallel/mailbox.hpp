#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "parallel/communicator.hpp"

namespace eofkit::parallel {

/// An exchange in which ranks do not know what they will receive, in bounded memory: a rank has at most
/// `window` bytes unacknowledged, and takes in one message at a time. A rank that must wait serves its own
/// mail meanwhile, so there is no deadlock. The end is found with synchronous sends and a non-blocking
/// barrier (Hoefler, Siebert and Lumsdaine's NBX), so nothing is sized by the number of ranks.
///
/// `post` and `serve` may be called from several threads.
class Mailbox {
 public:
  using Message = std::vector<std::byte>;
  /// Must not throw: the other ranks depend on this one to keep receiving.
  using Handler = std::function<void(std::span<const std::byte> message)>;

  Mailbox(const Communicator& comm, Index window, Handler handler);

  /// Sends `bytes` bytes, which `fill` writes. Waits until the window has room.
  void post(int to, Index bytes, const std::function<void(std::span<std::byte>)>& fill);

  /// Handles every message that has arrived.
  void serve();

  /// Collective. Serves until every rank has called this and every message has been handled.
  void finish();

 private:
  [[nodiscard]] Message take_buffer(Index bytes);
  /// Recycles the buffers of acknowledged sends.
  void reap();

  Communicator comm_;
  Index window_;
  Handler handler_;
  std::vector<MPI_Request> requests_;
  std::vector<Message> in_flight_;  ///< One for each request.
  Index bytes_in_flight_ = 0;
  std::vector<Message> spare_;
};

}  // namespace eofkit::parallel
