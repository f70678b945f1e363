// What a run has learnt of objects. It holds each to the state in which it first saw it.
#pragma once

#include <set>

#include "io/remote/http/client.hpp"
#include "io/remote/sightings.hpp"

namespace eofkit::io::remote {

/// For any number of threads.
class Versions {
 public:
  using Table = std::map<std::string, Version, std::less<>>;

  [[nodiscard]] std::optional<Version> of(const std::string& name) const;
  /// Throws an input error if the object was otherwise before.
  void pin(const std::string& name, const Version& version);
  /// The same for a reply, which has no version if the object is absent. An object that was not seen before
  /// must not be `written` during the run. It is pinned only if it `will_return`, since a store has millions.
  void check(const std::string& name, const std::optional<Version>& version,
             std::optional<Clock::time_point> written, bool will_return);

  /// Of a reply, for `check_sightings`.
  void note_sighting(std::string_view name, Sighting::Kind kind, std::string_view evidence);
  /// Collective. Throws an input error if two replies, to any ranks, showed an object in different states.
  void check_sightings(const parallel::Communicator& comm);

  void note_folder(const std::string& name);
  /// Of an entry in a listing, whose name ends in a slash if it is a folder.
  void note(const std::string& name, const Version& version) {
    about(name,
          [&] { name.ends_with('/') ? note_folder(name.substr(0, name.size() - 1)) : pin(name, version); });
  }
  [[nodiscard]] bool is_folder(const std::string& name) const;
  /// Whether what would be its folder is a file.
  [[nodiscard]] bool lies_under_file(std::string_view name) const;

  [[nodiscard]] Table table() const;

 private:
  mutable std::mutex mutex_;
  Table pinned_;
  std::set<std::string, std::less<>> folders_;
  Sightings sightings_;
  Clock::time_point start_ = Clock::now();
};

}  // namespace eofkit::io::remote
