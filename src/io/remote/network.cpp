#include "io/remote/network.hpp"

#include <cereal/types/map.hpp>

#include "core/url.hpp"
#include "io/remote/link.hpp"
#include "parallel/archive.hpp"

namespace eofkit::io::remote {

struct Session {
  Session() = default;
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { forget_url_secrets(); }

  std::mutex mutex;
  Index memory_cap = std::numeric_limits<Index>::max();
  std::string scratch = ".";
  std::shared_ptr<Link> link;
};

namespace {

std::shared_ptr<Session> current_session() {
  static std::mutex mutex;
  static std::weak_ptr<Session> living;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<Session> session = living.lock();
  if (!session) living = session = std::make_shared<Session>();
  return session;
}

decltype(auto) with_session(const auto& work) {
  const std::shared_ptr<Session> session = current_session();
  const std::scoped_lock lock(session->mutex);
  return work(*session);
}

/// Null while no URL has been met.
std::shared_ptr<Link> link_so_far() {
  return with_session([](const Session& session) { return session.link; });
}

Allowance current_allowance() {
  return with_session([](const Session& session) { return Allowance(session.memory_cap); });
}

struct Findings {
  UrlSecrets secrets;
  Versions::Table versions;
  void serialize(auto& archive) { archive(secrets, versions); }
};

}  // namespace

Scope::Scope() : session_(current_session()) {}

std::shared_ptr<Link> current_link() {
  return with_session([](Session& session) {
    if (!session.link) session.link = std::make_shared<Link>(Allowance(session.memory_cap));
    return session.link;
  });
}

void configure(Index memory_cap, const std::string& scratch) {
  with_session([&](Session& session) {
    // Saved modes may have been opened before the cap was known.
    if (session.link && session.link->allowance.bytes() > Allowance(memory_cap).bytes()) session.link.reset();
    session.memory_cap = memory_cap;
    session.scratch = scratch;
  });
}

std::string scratch_folder() {
  return with_session([](const Session& session) { return session.scratch; });
}

Index reserve(Index memory_cap) { return link_so_far() ? Allowance(memory_cap).bytes() : 0; }

std::vector<std::byte> findings() {
  const std::shared_ptr<Link> link = link_so_far();
  return link ? parallel::pack(Findings{url_secrets(), link->versions.table()}) : std::vector<std::byte>();
}

void adopt(std::span<const std::byte> findings) {
  if (findings.empty()) return;
  const auto [secrets, versions] = parallel::unpack<Findings>(findings);
  adopt_url_secrets(secrets);
  const std::shared_ptr<Link> link = current_link();
  for (const auto& entry : versions)
    about(entry.first, [&] { link->versions.pin(entry.first, entry.second); });
}

void rethrow_fault() {
  if (const std::shared_ptr<Link> link = link_so_far()) link->rethrow_fault();
}

void check_sightings(const parallel::Communicator& comm) {
  const std::shared_ptr<Link> link = link_so_far();
  link ? link->versions.check_sightings(comm) : Versions().check_sightings(comm);
}

void start_afresh() {
  with_session([](Session& session) { session.link.reset(); });
}

std::string identity_of(const std::string& url) {
  return about(url, [&] { return current_link()->client.identity_of(url); });
}

bool has_room() {
  const std::shared_ptr<Link> link = link_so_far();
  return link && link->cache.has_room();
}

Index files_ahead() { return current_allowance().files_ahead(); }
Index headers_ahead() { return current_allowance().headers_ahead(); }

}  // namespace eofkit::io::remote
