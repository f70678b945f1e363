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

void ChunkReader::for_each(const Box& box, Workspace& workspace,
                           const std::function<void(const ChunkPart&)>& visit) const {
  const BlockGrid grid(layout_.shape, layout_.chunk);
  Shape indices(box.size());
  for (const Index number : grid.blocks_in(box)) {
    ChunkPart found{.chunk = grid.box(number)};
    Index entry = 0;
    for (std::size_t d = 0; d < box.size(); ++d) {
      found.chunk[d].end = found.chunk[d].begin + layout_.chunk[d];
      const Index index = found.chunk[d].begin / layout_.chunk[d];
      const Index in_shard = layout_.sharding ? layout_.sharding->chunks[d] : 1;
      indices[d] = index / in_shard;
      entry = entry * in_shard + index % in_shard;
    }
    found.part = intersect(found.chunk, box);
    const std::string key = layout_.key(indices);
    const std::optional<Index> size = layout_.sharding ? fetch(key, entry, workspace) : fetch(key, workspace);
    try {
      if (size) {
        found.bytes = decode_chunk(layout_.format, 0, *size, workspace.bytes, workspace.spare);
        workspace.counts += {.bytes_read = *size, .bytes_decoded = std::ssize(*found.bytes), .chunks = 1};
      } else {
        ++workspace.counts.absent_chunks;
      }
      visit(found);
    } catch (const Error& error) {
      throw damaged(key, layout_.sharding ? fmt::format("chunk {} of the shard", entry) : "chunk",
                    error.what());
    }
  }
}

Index ChunkReader::place_of(const ChunkPart& found, Index position) const {
  Index place = 0;
  for (Index d = std::ssize(found.part) - 1; d >= 0; --d) {
    const Range range = found.part[d];
    place += (range.begin - found.chunk[d].begin + position % range.size()) * layout_.strides[d];
    position /= range.size();
  }
  return place;
}

std::optional<Index> ChunkReader::fetch(const std::string& key, Workspace& workspace) const {
  const Index limit = layout_.format.largest_encoded_size();
  const std::optional<Index> size = store_->get(key, limit, workspace.bytes);
  if (size > limit) throw damaged(key, "chunk", fmt::format("it has {} bytes, which is too many", *size));
  return size;
}

std::optional<Index> ChunkReader::fetch(const std::string& key, Index entry, Workspace& workspace) const {
  const Range bytes = locate(key, entry, workspace);
  if (bytes.empty()) return std::nullopt;
  if (store_->get_range(key, bytes.begin, bytes.size(), workspace.bytes).value_or(0) < bytes.end)
    throw input_error("the shard {} has changed since the run began. Run again.", key);
  return bytes.size();
}

Range ChunkReader::locate(const std::string& key, Index entry, Workspace& workspace) const {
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

ChunkReader::ShardIndex ChunkReader::read_index(const std::string& key, Workspace& workspace) const {
  const Sharding& sharding = *layout_.sharding;
  const Index size = sharding.index.decoded_size + std::ssize(sharding.index.filters) * checksum_size;
  const std::optional<Index> shard_size =
      store_->get_range(key, sharding.index_is_first ? 0 : -size, size, workspace.bytes);
  if (!shard_size) return {};
  try {
    if (*shard_size < size) throw input_error("the shard is too short to hold it");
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
