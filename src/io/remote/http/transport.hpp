// HTTP requests that overlap, on one thread of their own. Only this knows libcurl.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/index.hpp"

namespace eofkit::io::remote {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

struct Credentials {
  std::string key;  ///< Empty for none.
  std::string secret;
  std::string token;
};

struct Request {
  std::string method;
  std::string url;
  std::vector<std::string> headers;
  std::string_view body;
  Index most_bytes = 0;     ///< Of the reply's body.
  Credentials credentials;  ///< With a key, it is signed for S3 in the region.
  std::string region;
  std::string certificates;  ///< A file of those to trust, in place of the system's.
  bool is_slow = false;      ///< The server may work for minutes before it answers.
};

struct Reply {
  /// Why it is not whole.
  enum class Fault : std::uint8_t { none, too_long, unreachable, broken, untrusted, malformed };

  Fault fault = Fault::none;
  std::string cause;  ///< The fault in words.
  long status = 0;
  std::map<std::string, std::string> headers;  ///< By name in lower case.
  std::string redirect;
  std::string body;
  /// The object was last written then or later, if the server says. It does not depend on the clocks'
  /// agreeing.
  std::optional<Clock::time_point> written;

  [[nodiscard]] std::string header(const std::string& name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
  }
  [[nodiscard]] bool is_success() const { return status / 100 == 2; }
};

/// The attempts at one call. The transport's thread calls these, and they do not throw.
class Exchange {
 public:
  virtual ~Exchange() = default;

  [[nodiscard]] virtual Request request() = 0;
  /// Returns the time to wait, if there is to be another attempt.
  virtual std::optional<Seconds> answered(Reply reply) = 0;
};

/// For any number of threads. Exchanges start in their order, and one that nothing holds by then is dropped.
class Transport {
 public:
  /// Throws an input error if the build has no libcurl.
  explicit Transport(int connections);
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  ~Transport();

  void submit(const std::shared_ptr<Exchange>& exchange);
  /// Lets it go first, if it still waits for a connection.
  void hurry(const std::shared_ptr<Exchange>& exchange);

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace eofkit::io::remote
