// Tiles that are kept in a log as they are read, and taken from it by a later run.
#pragma once

#include "io/bytes/read_log.hpp"
#include "load/reduce/column_reader.hpp"

namespace eofkit::load {

/// The tiles of one read of a column source.
struct TileLog {
  io::ReadLog* log = nullptr;  ///< Null for none.
  std::string read;            ///< Tells it, and its tiling, from those of all others.

  [[nodiscard]] std::string key_of(const plan::Tile& tile) const;
};

/// Logs a whole tile, with what `ReaderFindings` found in it.
template <class Value>
void log_tile(const TileLog& tiles, ValueCode code, const Piece<Value>& tile, std::vector<std::byte> findings,
              std::vector<std::byte>& buffer);

/// Returns whether it takes it upon itself to log a tile, and with that the findings.
using TileDeferrer = std::function<bool(const plan::Tile& tile, std::vector<std::byte>& findings)>;

/// One of the readers of `files`. What it finds in a tile is logged with the values, so that the checks after
/// a read judge all tiles, whichever run read them.
template <class Value>
[[nodiscard]] std::unique_ptr<TileSource<Value>> logged_reader(OpenColumns& files, TileLog tiles,
                                                               TileDeferrer defer = {});

/// What that holds besides a plain reader, in tiles.
inline constexpr double logged_reader_tiles = 3;

}  // namespace eofkit::load
