// How a part of a command states the memory that it holds on a rank. `runtime::MemoryPlan` adds these up.
#pragma once

#include <string>
#include <vector>

namespace eofkit {

/// When a part holds its memory, as bits. Parts that share no phase share their bytes.
namespace phase {
inline constexpr unsigned reading = 1;
inline constexpr unsigned preparing = 2;
inline constexpr unsigned solving = 4;
inline constexpr unsigned finishing = 8;  ///< Forming the results from what was solved.
inline constexpr unsigned writing = 16;
inline constexpr unsigned with_rows = reading | preparing | solving | finishing;
inline constexpr unsigned always = with_rows | writing;
/// For work that is over before all of that starts, or starts when it is over.
inline constexpr unsigned before = 32;
inline constexpr unsigned after = 64;
inline constexpr unsigned any = always | before | after;
}  // namespace phase

/// In bytes.
struct Footprint {
  std::string name;  ///< For people, and unique in a plan.
  double least = 0;
  double useful = 0;  ///< More is of no use. Below `least`, the part's size is fixed.
  unsigned phases = phase::always;
  double share = 1;  ///< The most that it may take of the room that is left at its turn.
  double unit = 0;   ///< If not 0, it grows by whole ones.

  /// Of one thread at least, and of up to `threads`.
  [[nodiscard]] static Footprint per_thread(std::string name, double bytes, double threads,
                                            unsigned phases = phase::always, double share = 1) {
    return {std::move(name), bytes, threads * bytes, phases, share, bytes};
  }
};

using Footprints = std::vector<Footprint>;

}  // namespace eofkit
