// Tiles that are logged late or never.
#pragma once

#include "load/reduce/logged_reader.hpp"
#include "load/rows/row_store.hpp"

namespace eofkit::load {

/// The most that the notes of a backlog take.
inline constexpr Index backlog_bytes = 4 * mebibyte;

/// Most reads end long before their job does, and a log of them would be wasted. So while a log is young, a
/// tile that stays whole in this rank's memory is only noted. It is logged from the rows if the need comes.
template <class Value>
class TileBacklog {
 public:
  TileBacklog(TileLog tiles, ValueCode code) : tiles_(std::move(tiles)), code_(code) {}

  /// Returns whether it has taken the tile's findings. Threads may call this at once.
  [[nodiscard]] bool note(const plan::Tile& tile, std::vector<std::byte>& findings) {
    const std::scoped_lock lock(mutex_);
    bytes_ += std::ssize(findings) + 256;
    if (!tiles_.log->is_young() || bytes_ > backlog_bytes) return false;
    notes_.push_back({tile, std::move(findings)});
    return true;
  }

  /// Once the store has all of the tiles that were noted, and has sent none of their points to its overflow.
  void log_from(const RowStore<Value>& store) {
    std::vector<Value> values;
    std::vector<std::byte> buffer;
    for (auto& [tile, findings] : std::exchange(notes_, {}))
      log_tile(tiles_, code_, store.gather(tile.columns, tile.brick, values), std::move(findings), buffer);
  }

 private:
  TileLog tiles_;
  ValueCode code_;
  std::mutex mutex_;
  std::vector<std::pair<plan::Tile, std::vector<std::byte>>> notes_;
  Index bytes_ = 0;
};

}  // namespace eofkit::load
