// Writing objects to S3.
#pragma once

#include <span>

#include "io/remote/link.hpp"

namespace eofkit::io::remote {

/// Calls that overlap, within the link's allowance. For any number of threads. A fault is thrown by a later
/// call, and at the latest by `finish`.
class Uploads {
 public:
  void put(const std::string& url, std::span<const std::byte> bytes);
  /// Within the server.
  void copy(const std::string& from, const std::string& to, Index size);
  void remove(const std::string& url);
  /// Waits for all calls so far.
  void finish() { make_room(0, 0); }

 private:
  struct Sent {
    std::string url;
    Index bytes = 0;
    std::shared_ptr<Client::Pending> call;
  };

  void send(Call call);
  void make_room(Index calls, Index bytes);

  std::shared_ptr<Link> link_ = current_link();
  std::mutex mutex_;
  std::deque<Sent> sent_;
  Index bytes_ = 0;
};

/// Throws unless the object may be written. It leaves nothing behind.
void try_upload(const std::string& url);
/// The object appears whole or not at all, whatever its size.
void upload_file(const std::string& path, const std::string& url);

}  // namespace eofkit::io::remote
