// Lent files for the other processes of this machine. Under each file's name lies a ticket, which holds its
// header and says where to ask for values.
#pragma once

#include <atomic>
#include <list>
#include <mutex>
#include <thread>

#include "io/lent/lent_file.hpp"
#include "io/lent/socket.hpp"

namespace eofkit::io {

/// Answers each connection on a thread of its own.
class LentServer {
 public:
  /// Writes the tickets of the lent files that are mounted under these names. Those must lie in a folder
  /// whose name starts with ".eofkit-", and which the caller removes.
  explicit LentServer(const std::vector<std::string>& names);
  LentServer(const LentServer&) = delete;
  LentServer& operator=(const LentServer&) = delete;
  /// Waits for the lenders' calls that are under way.
  ~LentServer();

 private:
  struct Connection {
    Socket socket;
    std::jthread thread;
  };

  void accept_all();
  void serve(const Socket& socket);

  std::vector<std::shared_ptr<const LentFile>> files_;
  std::atomic<Index> processes_ = 0;  ///< That have connected.
  std::mutex listener_mutex_;
  std::unique_ptr<Socket> listener_ = std::make_unique<Socket>(Socket::listening());
  std::list<Connection> connections_;  ///< Only the acceptor touches them while it runs.
  std::jthread acceptor_;
};

/// The file that a ticket stands for, or null if there is none of this name. Other names cost no I/O.
[[nodiscard]] std::shared_ptr<const LentFile> open_ticket(const std::string& name);

}  // namespace eofkit::io
