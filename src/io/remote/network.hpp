// What the rest of eofkit needs to know of servers, besides that they are a ByteSource.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/index.hpp"

namespace eofkit::io {

class ByteSource;

namespace remote {

struct Session;

/// While one lives, connections, secrets and what is known of objects are kept. It costs nothing without
/// URLs.
class Scope {
 public:
  Scope();

 private:
  std::shared_ptr<Session> session_;
};

/// Before the first request. Outputs wait in the scratch folder until they are sent.
void configure(Index memory_cap, const std::string& scratch);
[[nodiscard]] std::string scratch_folder();
/// What a rank with this cap sets aside for the network. It is 0 while no URL has been met.
[[nodiscard]] Index reserve(Index memory_cap);

/// The secrets and versions that this rank knows. The others adopt them, so that all read one state of each
/// file.
[[nodiscard]] std::vector<std::byte> findings();
void adopt(std::span<const std::byte> findings);

/// Throws the first fault of a read again, in case a library has taken it for an absent value.
void rethrow_fault();
/// Closes the connections and forgets all but the secrets, as after a write.
void start_afresh();

[[nodiscard]] std::shared_ptr<const ByteSource> open(const std::string& url);
/// Two URLs of one object have the same.
[[nodiscard]] std::string identity_of(const std::string& url);
/// What a pattern matches, as a shell's would, or itself if that exists. Only braces work without a bucket.
/// Throws an input error if braces alone give a name that is not there.
[[nodiscard]] std::vector<std::string> matches_of(const std::string& pattern);

/// Whether it is worth announcing more reads.
[[nodiscard]] bool has_room();
/// How many files may be opened before their turn, and for how many the headers are fetched before that.
[[nodiscard]] Index files_ahead();
[[nodiscard]] Index headers_ahead();
/// Advice that a file will soon be opened. It does nothing for a path.
void expect_header(const std::string& name);
/// The same for some bytes that tell where its values are. They are kept longer than values.
void expect_header(const std::string& url, Range bytes);

/// For a loop over `count` files that has reached number `i`. `name_of` gives the name of each.
void expect_headers(Index i, Index count, const auto& name_of) {
  const Index lead = headers_ahead();
  for (Index next = i == 0 ? 0 : i + lead; next <= std::min(i + lead, count - 1); ++next)
    expect_header(name_of(next));
}

}  // namespace remote
}  // namespace eofkit::io
