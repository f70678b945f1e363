// Unix sockets in Linux's abstract namespace. They need no file system, so no path is too long for them.
#pragma once

#include <unistd.h>

#include "core/unique_handle.hpp"
#include "parallel/archive.hpp"

namespace eofkit::io {

/// Any process of the machine can see an abstract name, so each end talks only to its own user.
class Socket {
 public:
  /// On a name that the system chooses.
  [[nodiscard]] static Socket listening();
  [[nodiscard]] static Socket connected_to(const std::string& address);

  [[nodiscard]] std::string address() const;
  /// The next connection. Nothing once it is shut down.
  [[nodiscard]] std::optional<Socket> accept() const;
  /// The process at the other end.
  [[nodiscard]] pid_t peer() const;
  /// Ends all waiting on it, at both ends.
  void shut_down() const;

  /// All the bytes, or they throw.
  void send(std::span<const std::byte> bytes) const;
  void receive(std::span<std::byte> bytes) const;

  template <class Value>
  void send_value(const Value& value) const {
    send(parallel::pack(parallel::pack(value)));  // Its length goes first.
  }

  template <class Value>
  [[nodiscard]] Value receive_value() const {
    cereal::size_type length = 0;
    receive(std::as_writable_bytes(std::span(&length, 1)));
    std::vector<std::byte> message(length);
    receive(message);
    std::span<const std::byte> rest = message;
    return parallel::unpack<Value>(rest);
  }

 private:
  explicit Socket(int descriptor);

  UniqueHandle<int, ::close> descriptor_;
};

}  // namespace eofkit::io
