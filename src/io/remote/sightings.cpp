#include "io/remote/sightings.hpp"

#include <algorithm>

#include <libdeflate.h>

namespace eofkit::io::remote {
namespace {

constexpr unsigned state_bits = 30;
/// So many are gathered from all ranks at a time.
constexpr Index sightings_in_a_round = 16 * kibibyte;

std::uint32_t checksum_of(std::string_view bytes) { return libdeflate_crc32(0, bytes.data(), bytes.size()); }

/// For neighbours in sorted order.
bool contradict(const Sighting& a, const Sighting& b) {
  const std::uint32_t kind = a.state >> state_bits;
  return a.object == b.object && a.state != b.state &&
         (kind == Sighting::absent || kind == b.state >> state_bits);
}

}  // namespace

Sighting Sighting::of(std::string_view object, std::string_view folder, Kind kind,
                      std::string_view evidence) {
  return {std::hash<std::string_view>()(object),
          kind << state_bits | checksum_of(evidence) >> (32 - state_bits), checksum_of(folder)};
}

bool Sighting::lies_in(std::string_view name) const { return folder == checksum_of(name); }

void Sightings::add(Sighting sighting) {
  all_.push_back(sighting);
  if (all_.size() > compacted_ + compacted_ / 4 + 4096) compact();
}

void Sightings::compact() {
  std::sort(all_.begin(), all_.end());
  all_.erase(std::unique(all_.begin(), all_.end()), all_.end());
  compacted_ = all_.size();
}

std::optional<Sighting> Sightings::find_conflict(const parallel::Communicator& comm) {
  compact();
  const Index rounds = ceil_div(comm.sum<Index>(std::ssize(all_)), sightings_in_a_round);
  std::optional<Sighting> conflict;
  auto next = all_.begin();
  for (Index round = 0; round < rounds; ++round) {
    const auto end = std::find_if(next, all_.end(), [&](const Sighting& one) {
      return static_cast<Index>(one.object >> 32U) * rounds / (Index{1} << 32) > round;
    });
    std::vector<Sighting> share;
    for (const auto& of_rank : comm.all_gather(std::vector(std::exchange(next, end), end))) {
      std::ranges::copy_if(of_rank, std::back_inserter(share), [&](const Sighting& one) {
        return static_cast<int>(one.object % comm.size()) == comm.rank();
      });
    }
    std::sort(share.begin(), share.end());
    if (const auto found = std::ranges::adjacent_find(share, contradict); found != share.end())
      conflict = *found;
  }
  return conflict;
}

}  // namespace eofkit::io::remote
