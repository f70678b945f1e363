#pragma once

#include <map>
#include <mutex>

#include "io/chunks.hpp"
#include "io/formats/zarr/layout.hpp"
#include "io/placement.hpp"

namespace eofkit::io::zarr {

/// A Zarr array. Of a shard it reads only the index and the chunks that are wanted, and it remembers recent
/// indexes.
class ChunkedArray final : public Array, public Placed {
 public:
  /// Gets the decoded bytes, which lie in the workspace, unless the chunk is absent.
  using Visit = std::function<void(const ChunkPart&, std::optional<std::span<const std::byte>>)>;

  /// Absent chunks of numbers hold `fill`.
  ChunkedArray(std::shared_ptr<const ByteSource> store, Layout layout, double fill = 0)
      : store_(std::move(store)), layout_(std::move(layout)), fill_(fill) {}

  /// For numbers or single characters.
  void read(const Box& box, Destination values, Workspace& workspace) const override;
  [[nodiscard]] std::optional<Placement> placement() const override;
  void expect(std::span<const Box> boxes) const override;

  /// Visits the chunks that meet `box`, which lies in the array. An error from `visit` gives the cause of
  /// damage to that chunk.
  void for_each(const Box& box, Workspace& workspace, const Visit& visit) const;

 private:
  struct StoredChunk : ChunkPart {
    std::string key;
    Index entry = 0;  ///< In its shard, if there are shards, as are the bytes.
    Range bytes;
  };

  /// The bytes of each chunk in its shard; empty for a chunk that is absent. No entries if the shard is.
  using ShardIndex = std::vector<Range>;

  /// Without its bytes.
  [[nodiscard]] StoredChunk address_of(ChunkPart wanted) const;
  [[nodiscard]] StoredChunk locate(ChunkPart wanted, Workspace& workspace) const;
  [[nodiscard]] ByteRange range_of(const StoredChunk& stored) const;
  [[nodiscard]] ByteRange index_range(const std::string& key) const;
  [[nodiscard]] Range look_up(const std::string& key, Index entry, Workspace& workspace) const;
  [[nodiscard]] ShardIndex read_index(const std::string& key, Workspace& workspace) const;
  /// `size` is that of the chunk in the workspace, if it is not absent.
  void decode(const StoredChunk& stored, std::optional<Index> size, Workspace& workspace,
              const Visit& visit) const;

  std::shared_ptr<const ByteSource> store_;
  Layout layout_;
  double fill_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, ShardIndex> indexes_;
};

}  // namespace eofkit::io::zarr
