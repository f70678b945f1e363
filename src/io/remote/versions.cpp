#include "io/remote/versions.hpp"

namespace eofkit::io::remote {
namespace {

Error changed_meanwhile(const char* how) {
  return input_error("it {} while it was being read. Run again when nothing is writing to it.", how);
}

}  // namespace

std::optional<Version> Versions::of(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  const auto found = pinned_.find(name);
  return found == pinned_.end() ? std::nullopt : std::optional(found->second);
}

void Versions::pin(const std::string& name, const Version& version) {
  const std::scoped_lock lock(mutex_);
  if (pinned_.try_emplace(name, version).first->second.differs_from(version))
    throw changed_meanwhile("changed");
}

void Versions::check(const std::string& name, const std::optional<Version>& version,
                     std::optional<Clock::time_point> written, bool will_return) {
  const bool is_known = of(name).has_value();
  if (!version && is_known) throw changed_meanwhile("vanished");
  if (!version) return;
  if (!is_known && written > start_) throw changed_meanwhile("changed");
  if (is_known || will_return) pin(name, *version);
}

void Versions::note_sighting(std::string_view name, Sighting::Kind kind, std::string_view evidence) {
  std::unique_lock lock(mutex_);
  std::string_view folder = name;
  while (!folder.empty() && !folders_.contains(folder))
    folder = folder.substr(0, folder.find('/') == std::string_view::npos ? 0 : folder.rfind('/'));
  lock.unlock();
  const Sighting sighting = Sighting::of(name, folder, kind, evidence);
  lock.lock();
  sightings_.add(sighting);
}

void Versions::check_sightings(const parallel::Communicator& comm) {
  std::unique_lock lock(mutex_);
  Sightings seen = std::exchange(sightings_, {});
  lock.unlock();
  const std::optional<Sighting> conflict = seen.find_conflict(comm);
  lock.lock();
  std::swap(seen, sightings_);
  const auto folder =
      std::ranges::find_if(folders_, [&](const auto& name) { return conflict && conflict->lies_in(name); });
  const std::string name = folder == folders_.end() ? "an input on a server" : *folder;
  lock.unlock();
  comm.agree([&] {
    if (conflict) about(name, [] { throw changed_meanwhile("changed"); });
  });
}

void Versions::note_folder(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  folders_.insert(name);
  pinned_.erase(name);  // A web server's index of it, or an empty object that stands for it.
}

bool Versions::is_folder(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  return folders_.contains(name);
}

bool Versions::lies_under_file(std::string_view name) const {
  const std::scoped_lock lock(mutex_);
  for (name = name.substr(0, name.rfind('/')); name.find("//") != std::string_view::npos;
       name = name.substr(0, name.rfind('/'))) {
    if (const auto found = pinned_.find(name); found != pinned_.end() && found->second.size > 0) return true;
  }
  return false;
}

Versions::Table Versions::table() const {
  const std::scoped_lock lock(mutex_);
  return pinned_;
}

}  // namespace eofkit::io::remote
