#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "io/file.hpp"
#include "io/formats/zarr/layout.hpp"

namespace eofkit::io::zarr {

/// One chunk's share of a box.
struct ChunkPart {
  Box chunk;  ///< Whole, so it may reach past the array.
  Box part;
  std::optional<std::span<const std::byte>> bytes;  ///< Decoded, in the workspace's `bytes`; or absent.
};

/// Fetches and decodes one array's chunks, for any number of threads. Of a shard it reads only the index and
/// the chunks that are wanted, and it remembers recent indexes.
class ChunkReader {
 public:
  ChunkReader(std::shared_ptr<const KeyValueStore> store, Layout layout)
      : store_(std::move(store)), layout_(std::move(layout)) {}

  [[nodiscard]] const Layout& layout() const { return layout_; }

  /// Visits the chunks that meet `box`, which lies in the array. An error from `visit` gives the cause of
  /// damage to that chunk.
  void for_each(const Box& box, Workspace& workspace,
                const std::function<void(const ChunkPart&)>& visit) const;

  /// Where in its decoded chunk the value at a row-major `position` in the part lies, counted in values.
  [[nodiscard]] Index place_of(const ChunkPart& found, Index position) const;

 private:
  /// The bytes of each chunk in its shard; empty for a chunk that is absent. No entries if the shard is.
  using ShardIndex = std::vector<Range>;

  /// These put the encoded chunk in the workspace and return its size, if it is there.
  [[nodiscard]] std::optional<Index> fetch(const std::string& key, Workspace& workspace) const;
  [[nodiscard]] std::optional<Index> fetch(const std::string& key, Index entry, Workspace& workspace) const;

  [[nodiscard]] Range locate(const std::string& key, Index entry, Workspace& workspace) const;
  [[nodiscard]] ShardIndex read_index(const std::string& key, Workspace& workspace) const;

  std::shared_ptr<const KeyValueStore> store_;
  Layout layout_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, ShardIndex> indexes_;
};

}  // namespace eofkit::io::zarr
