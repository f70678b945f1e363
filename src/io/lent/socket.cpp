#include "io/lent/socket.hpp"

#include <cerrno>

#include <sys/socket.h>
#include <sys/un.h>

#include "core/error.hpp"
#include "io/bytes/posix_file.hpp"

namespace eofkit::io {
namespace {

/// Repeats a call that a signal interrupts.
template <class Call>
auto socket_call(Call call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  if (result < 0)
    throw failure("the socket that carries the caller's arrays failed: {}.", system_error_text());
  return result;
}

int new_socket() {
  return socket_call([] { return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0); });
}

sockaddr* as_generic(sockaddr_un& address) { return reinterpret_cast<sockaddr*>(&address); }

ucred credentials_of(int descriptor) {
  ucred credentials{};
  socklen_t length = sizeof credentials;
  socket_call([&] { return getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, &credentials, &length); });
  return credentials;
}

constexpr socklen_t abstract_name_offset = sizeof(sa_family_t) + 1;

}  // namespace

Socket::Socket(int descriptor) : descriptor_(descriptor) {}

Socket Socket::listening() {
  Socket socket(new_socket());
  sockaddr_un unnamed{.sun_family = AF_UNIX};
  socket_call([&] { return bind(socket.descriptor_.get(), as_generic(unnamed), sizeof(sa_family_t)); });
  socket_call([&] { return listen(socket.descriptor_.get(), SOMAXCONN); });
  return socket;
}

Socket Socket::connected_to(const std::string& address) {
  Socket socket(new_socket());
  sockaddr_un named{.sun_family = AF_UNIX};
  const auto length = static_cast<socklen_t>(address.copy(&named.sun_path[1], sizeof named.sun_path - 1));
  socket_call(
      [&] { return connect(socket.descriptor_.get(), as_generic(named), abstract_name_offset + length); });
  if (credentials_of(socket.descriptor_.get()).uid != geteuid())
    throw failure("the socket that should carry the caller's arrays is another user's.");
  return socket;
}

std::string Socket::address() const {
  sockaddr_un named{};
  socklen_t length = sizeof named;
  socket_call([&] { return getsockname(descriptor_.get(), as_generic(named), &length); });
  return {&named.sun_path[1], length - abstract_name_offset};
}

std::optional<Socket> Socket::accept() const {
  while (true) {
    Socket socket(accept4(descriptor_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!socket.descriptor_.valid()) {
      if (errno != EINTR && errno != ECONNABORTED) return std::nullopt;
    } else if (credentials_of(socket.descriptor_.get()).uid == geteuid()) {
      return socket;
    }
  }
}

pid_t Socket::peer() const { return credentials_of(descriptor_.get()).pid; }

void Socket::shut_down() const { shutdown(descriptor_.get(), SHUT_RDWR); }

void Socket::send(std::span<const std::byte> bytes) const {
  while (!bytes.empty())
    bytes = bytes.subspan(
        socket_call([&] { return ::send(descriptor_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL); }));
}

void Socket::receive(std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const auto count = socket_call([&] { return recv(descriptor_.get(), bytes.data(), bytes.size(), 0); });
    if (count == 0) throw failure("the caller no longer lends its arrays.");
    bytes = bytes.subspan(count);
  }
}

}  // namespace eofkit::io
