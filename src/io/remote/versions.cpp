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
