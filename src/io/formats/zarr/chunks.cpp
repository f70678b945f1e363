#include "io/formats/zarr/chunks.hpp"

#include "io/codecs/checksum.hpp"

namespace eofkit::io::zarr {
namespace {

/// What one array may spend on remembering indexes. It keeps at least one.
constexpr Index index_memory = 4 * mebibyte;
constexpr Index memory_per_shard = 256;

Error damaged(const std::string& key, std::string_view part, std::string_view cause) {
  return input_error("the {} {} is damaged: {}. Copy or download the store again.", part, key, cause);
}

}  // namespace

void ChunkedArray::read(const Box& box, Destination values, Workspace& workspace) const {
  if (box.size() != layout_.shape.size() || intersect(box, whole(layout_.shape)) != box)
    throw changed_shape();
  for_each(box, workspace, [&](const ChunkPart& found, std::optional<std::span<const std::byte>> bytes) {
    if (bytes) return found.load(layout_.type.stored, *bytes, layout_.strides, box, values);
    if (fill_ == 0) workspace.counts.absent_zeros += volume(found.part);
    fill_part(fill_, found.part, box, values);
  });
}

std::optional<Placement> ChunkedArray::placement() const {
  const BlockGrid grid(layout_.shape, layout_.chunk);
  if (layout_.type.kind != DataType::Kind::number || layout_.strides != strides_of(layout_.chunk) ||
      grid.count() > most_placed_chunks)
    return std::nullopt;
  Placement found{.stored = layout_.type.stored, .shape = layout_.shape, .chunk = layout_.chunk};
  found.filters = layout_.format.filters;
  found.fill = fill_;
  Workspace workspace;
  Batch<Index> sizes(store_.get(), workspace.bytes, [&](Index number, std::optional<Index> size) {
    if (size == 0) throw damaged(found.keys[number], "chunk", "it is empty");
    found.places[number].end = size.value_or(0);
  });
  for (Index number = 0; number < grid.count(); ++number) {
    const StoredChunk stored = locate({grid, number, whole(layout_.shape)}, workspace);
    found.keys.push_back(stored.key);
    found.places.push_back(stored.bytes);
    if (!layout_.sharding) sizes.add({stored.key, {}, 0}, number);
  }
  sizes.finish();
  return found;
}

void ChunkedArray::expect(std::span<const Box> boxes) const {
  const BlockGrid grid(layout_.shape, layout_.chunk);
  std::vector<StoredChunk> chunks;
  for (const Box& box : boxes) {
    if (box.size() != layout_.shape.size() || intersect(box, whole(layout_.shape)) != box)
      throw changed_shape();
    for (const Index number : grid.blocks_in(box)) chunks.push_back(address_of({grid, number, box}));
  }
  std::vector<ByteRange> batch;
  if (layout_.sharding) {
    std::ranges::stable_sort(chunks, {}, &StoredChunk::key);
    std::unique_lock lock(mutex_);
    for (const StoredChunk& chunk : chunks) {
      if (!indexes_.contains(chunk.key) && (batch.empty() || batch.back().key != chunk.key))
        batch.push_back(index_range(chunk.key));
    }
    lock.unlock();
    store_->expect(std::exchange(batch, {}));
    Workspace workspace;
    for (StoredChunk& chunk : chunks) chunk.bytes = look_up(chunk.key, chunk.entry, workspace);
    std::erase_if(chunks, [](const StoredChunk& chunk) { return chunk.bytes.empty(); });
  }
  for (const StoredChunk& chunk : chunks) batch.push_back(range_of(chunk));
  store_->expect(batch);
}

ByteRange ChunkedArray::range_of(const StoredChunk& stored) const {
  return layout_.sharding ? ByteRange{stored.key, stored.bytes.begin, stored.bytes.size()}
                          : ByteRange{stored.key, {}, layout_.format.largest_encoded_size()};
}

ByteRange ChunkedArray::index_range(const std::string& key) const {
  const Sharding& sharding = *layout_.sharding;
  const Index size = sharding.index.decoded_size + std::ssize(sharding.index.filters) * checksum_size;
  return {key, sharding.index_is_first ? 0 : -size, size};
}

void ChunkedArray::for_each(const Box& box, Workspace& workspace, const Visit& visit) const {
  const auto arrived = [&](const StoredChunk& stored, std::optional<Index> file_size) {
    if (layout_.sharding && !file_size)
      throw input_error("the shard {} has changed since the run began. Run again.", stored.key);
    decode(stored, layout_.sharding ? stored.bytes.size() : file_size, workspace, visit);
  };
  Batch<StoredChunk> batch(store_.get(), workspace.bytes, arrived);
  const BlockGrid grid(layout_.shape, layout_.chunk);
  for (const Index number : grid.blocks_in(box)) {
    StoredChunk stored = locate({grid, number, box}, workspace);
    if (layout_.sharding && stored.bytes.empty()) {
      decode(stored, std::nullopt, workspace, visit);
      continue;
    }
    ByteRange range = range_of(stored);
    batch.add(std::move(range), std::move(stored));
  }
  batch.finish();
}

void ChunkedArray::decode(const StoredChunk& stored, std::optional<Index> size, Workspace& workspace,
                          const Visit& visit) const {
  try {
    if (size > layout_.format.largest_encoded_size())
      throw input_error("it has {} bytes, which is too many", *size);
    if (size) return visit(stored, decode_chunk(layout_.format, 0, *size, workspace));
    ++workspace.counts.absent_chunks;
    visit(stored, std::nullopt);
  } catch (const Error& error) {
    throw damaged(stored.key, layout_.sharding ? fmt::format("chunk {} of the shard", stored.entry) : "chunk",
                  error.what());
  }
}

ChunkedArray::StoredChunk ChunkedArray::address_of(ChunkPart wanted) const {
  StoredChunk stored = {std::move(wanted)};
  Shape indices;
  for (std::size_t d = 0; d < stored.chunk.size(); ++d) {
    const Index index = stored.chunk[d].begin / layout_.chunk[d];
    const Index in_shard = layout_.sharding ? layout_.sharding->chunks[d] : 1;
    indices.push_back(index / in_shard);
    stored.entry = stored.entry * in_shard + index % in_shard;
  }
  stored.key = layout_.key(indices);
  return stored;
}

ChunkedArray::StoredChunk ChunkedArray::locate(ChunkPart wanted, Workspace& workspace) const {
  StoredChunk stored = address_of(std::move(wanted));
  if (layout_.sharding) stored.bytes = look_up(stored.key, stored.entry, workspace);
  return stored;
}

Range ChunkedArray::look_up(const std::string& key, Index entry, Workspace& workspace) const {
  const auto pick = [&](const ShardIndex& index) { return index.empty() ? Range() : index[entry]; };
  std::unique_lock lock(mutex_);
  if (const auto known = indexes_.find(key); known != indexes_.end()) return pick(known->second);
  lock.unlock();
  ShardIndex index = read_index(key, workspace);
  lock.lock();
  if (std::ssize(indexes_) * (layout_.sharding->index.decoded_size + memory_per_shard) > index_memory)
    indexes_.clear();
  return pick(indexes_.emplace(key, std::move(index)).first->second);
}

ChunkedArray::ShardIndex ChunkedArray::read_index(const std::string& key, Workspace& workspace) const {
  const Sharding& sharding = *layout_.sharding;
  const ByteRange range = index_range(key);
  const Index size = range.count;
  const std::optional<Index> shard_size = store_->fetch(range, workspace.bytes);
  if (!shard_size) return {};
  try {
    workspace.counts.bytes_read += size;
    const auto bytes = decode_chunk(sharding.index, 0, size, workspace.bytes, workspace.spare);
    const auto integer = [&](Index i) {
      return read_integer<std::uint64_t>(&bytes[i * bytes_of<std::uint64_t>], sharding.index_is_big_endian);
    };
    const Range data = sharding.index_is_first ? Range{size, *shard_size} : Range{0, *shard_size - size};
    ShardIndex index(volume(sharding.chunks));
    for (Index entry = 0; entry < std::ssize(index); ++entry) {
      const auto offset = static_cast<Index>(integer(2 * entry));
      const auto length = static_cast<Index>(integer(2 * entry + 1));
      if (offset == -1 && length == -1) continue;  // All bits are set for an absent chunk.
      if (!data.contains(offset) || length < 1 ||
          length > std::min(data.end - offset, layout_.format.largest_encoded_size())) {
        throw input_error("it gives chunk {} an impossible {} bytes at byte {}", entry,
                          integer(2 * entry + 1), integer(2 * entry));
      }
      index[entry] = {offset, offset + length};
    }
    return index;
  } catch (const Error& error) {
    throw damaged(key, "index of the shard", error.what());
  }
}

}  // namespace eofkit::io::zarr
