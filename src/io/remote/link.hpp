// The state that all remote sources of a process share for the length of a run.
#pragma once

#include <deque>

#include "io/remote/range_cache.hpp"

namespace eofkit::io::remote {

/// How much of the network a rank uses at once. To keep a link busy takes its rate times its delay.
struct Allowance {
  explicit Allowance(Index memory_cap);

  Index cache_bytes;
  int connections;

  /// The most in one request.
  [[nodiscard]] Index part_bytes() const { return cache_bytes / 24; }
  [[nodiscard]] Index headers_ahead() const { return cache_bytes / (1536 * kibibyte); }
  [[nodiscard]] Index files_ahead() const { return headers_ahead() / 3; }
  /// With the buffers of the connections, the files that are open early, and the libraries' code.
  [[nodiscard]] Index bytes() const {
    return cache_bytes + connections * (256 * kibibyte) + files_ahead() * mebibyte + 4 * mebibyte;
  }
};

/// For any number of threads.
class Link {
 public:
  explicit Link(Allowance given) : allowance(given) {}

  /// The cache's, but it keeps the first fault. That object then fails at once.
  [[nodiscard]] RangeCache::Piece get(const Span& span);
  /// With the object's name.
  void rethrow_fault() const;

  /// The files of a collection are alike, so the blocks that one's header took are fetched with the next.
  void note_header_block(Index number);
  [[nodiscard]] std::deque<Index> header_blocks() const;

  const Allowance allowance;
  Client client{allowance.connections};
  Versions versions;
  RangeCache cache{client, versions, allowance.cache_bytes};

 private:
  mutable std::mutex mutex_;
  std::optional<std::pair<std::string, Error>> fault_;
  std::deque<Index> header_blocks_;
};

/// The run's, which starts with the first call. Outside a `Scope`, a new one.
[[nodiscard]] std::shared_ptr<Link> current_link();

}  // namespace eofkit::io::remote
