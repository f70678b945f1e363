#include "io/lent/served.hpp"

#include <filesystem>
#include <map>
#include <mutex>
#include <set>

#include "io/bytes/posix_file.hpp"

namespace eofkit::io {
namespace {

constexpr std::string_view ticket_signature = "eofkit ticket " EOFKIT_VERSION "\n";

struct Ticket {
  std::string address;
  Index file = 0;
  LentHeader header;

  void serialize(auto& archive) { archive(address, file, header); }
};

/// One call of a lender.
struct LentRequest {
  enum class Kind : std::uint8_t { read_floats, read_doubles, expect, count_user, identity };

  Kind kind = Kind::identity;
  Index file = 0;
  Index variable = 0;
  std::vector<Box> boxes;
  Index number = 0;  ///< The memory for a read, or the change in users.

  void serialize(auto& archive) { archive(kind, file, variable, boxes, number); }
};

/// The values of a read follow it, unless that has failed.
struct LentReply {
  bool has_failed = false;
  std::string text;  ///< The identity, or the cause.

  void serialize(auto& archive) { archive(has_failed, text); }
};

/// Connections that no thread is using. A process keeps them, as it does its tickets' files.
class IdleSockets {
 public:
  Socket take(const std::string& address) {
    std::unique_lock lock(mutex_);
    if (auto idle = sockets_.extract(address)) return std::move(idle.mapped());
    lock.unlock();
    return Socket::connected_to(address);
  }

  void put_back(const std::string& address, Socket socket) {
    const std::scoped_lock lock(mutex_);
    sockets_.emplace(address, std::move(socket));
  }

 private:
  std::mutex mutex_;
  std::multimap<std::string, Socket> sockets_;
};

class RemoteLender final : public Lender {
 public:
  RemoteLender(std::string address, Index file) : address_(std::move(address)), file_(file) {}

  void read(Index variable, const Box& box, Destination destination, Index memory) const override {
    const bool is_float = std::holds_alternative<std::span<float>>(destination);
    const auto place = [&](auto values) { return std::as_writable_bytes(values.first(volume(box))); };
    ask({is_float ? Kind::read_floats : Kind::read_doubles, file_, variable, {box}, memory},
        std::visit(place, destination));
  }

  void expect(Index variable, std::span<const Box> boxes) const override {
    ask({Kind::expect, file_, variable, {boxes.begin(), boxes.end()}});
  }

  void count_user(int change) const override {
    ask({.kind = Kind::count_user, .file = file_, .number = change});
  }

  [[nodiscard]] std::string identity() const override { return ask({Kind::identity, file_}); }

 private:
  using Kind = LentRequest::Kind;

  std::string ask(const LentRequest& request, std::span<std::byte> values = {}) const {
    static IdleSockets idle;
    Socket socket = idle.take(address_);
    socket.send_value(request);
    const auto reply = socket.receive_value<LentReply>();
    if (reply.has_failed) throw Error(ErrorKind::other, reply.text);
    socket.receive(values);
    idle.put_back(address_, std::move(socket));
    return reply.text;
  }

  std::string address_;
  Index file_;
};

/// Puts any values in `buffer`, and returns any text. The memory that each of the `processes` has set aside
/// is spent here.
std::string answer(const LentRequest& request, const Lender& lender, Index processes,
                   std::vector<std::byte>& buffer) {
  const auto read = [&]<class Value>(Value /*zero*/) {
    const Box& box = request.boxes.at(0);
    buffer.resize(volume(box) * sizeof(Value));
    lender.read(request.variable, box, std::span(reinterpret_cast<Value*>(buffer.data()), volume(box)),
                processes * request.number);
  };
  switch (request.kind) {
    case LentRequest::Kind::read_floats: read(float{}); return {};
    case LentRequest::Kind::read_doubles: read(double{}); return {};
    case LentRequest::Kind::expect: lender.expect(request.variable, request.boxes); break;
    case LentRequest::Kind::count_user: lender.count_user(narrow<int>(request.number)); break;
    case LentRequest::Kind::identity: buffer.clear(); return lender.identity();
  }
  buffer.clear();
  return {};
}

}  // namespace

LentServer::LentServer(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    files_.push_back(LentFile::at(name));
    require(files_.back() != nullptr, "a lent file to serve");
    const Ticket ticket = {listener_->address(), std::ssize(files_) - 1, files_.back()->header()};
    PosixFile file(name, PosixFile::Access::create);
    file.write(0, std::as_bytes(std::span(ticket_signature)));
    file.write(std::ssize(ticket_signature), parallel::pack(ticket));
    file.close();
  }
  acceptor_ = std::jthread([this] { accept_all(); });
}

LentServer::~LentServer() {
  const std::scoped_lock lock(listener_mutex_);
  if (listener_) listener_->shut_down();
}

void LentServer::accept_all() {
  std::set<pid_t> peers;
  try {
    while (std::optional<Socket> socket = listener_->accept()) {
      peers.insert(socket->peer());
      processes_ = std::ssize(peers);
      Connection& connection = connections_.emplace_back(Connection{std::move(*socket)});
      connection.thread = std::jthread([this, &connection] { serve(connection.socket); });
    }
  } catch (const std::exception&) {  // NOLINT(*-empty-catch): there are no more threads. The ranks report it.
  }
  // Whatever ended it, no rank is left waiting: closing also drops the connections that were never accepted.
  for (const Connection& connection : connections_) connection.socket.shut_down();
  const std::scoped_lock lock(listener_mutex_);
  listener_.reset();
}

void LentServer::serve(const Socket& socket) {
  std::vector<std::byte> buffer;
  try {
    while (true) {
      const auto request = socket.receive_value<LentRequest>();
      LentReply reply;
      try {
        reply.text = answer(request, files_.at(request.file)->lender(), processes_, buffer);
      } catch (const Error& error) {
        reply = {true, error.draft()};
        buffer.clear();
      }
      socket.send_value(reply);
      socket.send(buffer);
    }
  } catch (const std::exception&) {
    socket.shut_down();  // The other end has gone, or now learns that this one has.
  }
}

std::shared_ptr<const LentFile> open_ticket(const std::string& name) {
  if (name.find(".eofkit-") == std::string::npos) return nullptr;
  if (std::error_code absent; !std::filesystem::is_regular_file(name, absent)) return nullptr;
  const std::shared_ptr<const ByteSource> source = open_bytes(name);
  if (source->text_at(0, std::ssize(ticket_signature)) != ticket_signature) return nullptr;
  std::vector<std::byte> bytes(source->size() - ticket_signature.size());
  source->fill(std::ssize(ticket_signature), bytes);
  std::span<const std::byte> rest = bytes;
  auto ticket = parallel::unpack<Ticket>(rest);
  return std::make_shared<LentFile>(std::move(ticket.header),
                                    std::make_shared<RemoteLender>(ticket.address, ticket.file));
}

}  // namespace eofkit::io
