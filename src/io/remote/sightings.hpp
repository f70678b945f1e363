// What each reply showed of its object, in 16 bytes, since a store has millions. It finds an object that two
// reads saw in different states, on one rank or on two.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string_view>
#include <vector>

#include "parallel/communicator.hpp"

namespace eofkit::io::remote {

struct Sighting {
  /// What `state` is the hash of: nothing, all the bytes, or the ETag.
  enum Kind : std::uint32_t { absent, whole, part };

  std::uint64_t object = 0;  ///< The hash of its name.
  std::uint32_t state = 0;   ///< With the kind in its two highest bits.
  std::uint32_t folder = 0;  ///< The hash of its store's name, for the message.

  [[nodiscard]] static Sighting of(std::string_view object, std::string_view folder, Kind kind,
                                   std::string_view evidence);
  [[nodiscard]] bool lies_in(std::string_view name) const;

  auto operator<=>(const Sighting&) const = default;  // NOLINT(modernize-use-nullptr): clang-tidy 14 errs.
  void serialize(auto& archive) { archive(object, state, folder); }
};

class Sightings {
 public:
  void add(Sighting sighting);
  /// Collective. One that another contradicts, if this rank finds any. Each compares a share of the objects.
  [[nodiscard]] std::optional<Sighting> find_conflict(const parallel::Communicator& comm);

 private:
  void compact();

  std::deque<Sighting> all_;
  std::size_t compacted_ = 0;  ///< Their number when they were last sorted and distinct.
};

/// Collective, while nothing is being read. Throws an input error if the run has seen an object in two
/// states.
void check_sightings(const parallel::Communicator& comm);

}  // namespace eofkit::io::remote
