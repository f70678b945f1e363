// What the formats that keep arrays in chunks share.
#pragma once

#include "io/codecs/chunk_codec.hpp"
#include "io/stored_type.hpp"

namespace eofkit::io {

/// One chunk's share of a box.
struct ChunkPart {
  ChunkPart(const BlockGrid& grid, Index number, const Box& box)
      : chunk(grid.box(number)), part(intersect(chunk, box)) {
    for (std::size_t d = 0; d < chunk.size(); ++d) chunk[d].end = chunk[d].begin + grid.block()[d];
  }

  /// Where the value at a row-major `position` in the part lies in the decoded chunk, counted in values.
  [[nodiscard]] Index place_of(Index position, const Shape& strides) const {
    Index place = 0;
    for (Index d = std::ssize(part) - 1; d >= 0; position /= part[d--].size())
      place += (part[d].begin - chunk[d].begin + position % part[d].size()) * strides[d];
    return place;
  }

  /// Converts the part from the decoded chunk, and puts it among the `values` of the box.
  void load(StoredType stored, std::span<const std::byte> decoded, const Shape& strides, const Box& box,
            Destination values) const {
    load_part(stored, &decoded[place_of(0, strides) * stored.size()], strides, part, box, values);
  }

  Box chunk;  ///< Whole, as it is stored, so it may reach past the array.
  Box part;
};

/// Decodes the chunk of `size` bytes that has arrived in the workspace, and counts it.
[[nodiscard]] inline std::span<const std::byte> decode_chunk(const ChunkFormat& format, std::uint32_t skipped,
                                                             Index size, Workspace& workspace) {
  const auto decoded = decode_chunk(format, skipped, size, workspace.bytes, workspace.spare);
  workspace.counts += {.bytes_read = size, .bytes_decoded = std::ssize(decoded), .chunks = 1};
  return decoded;
}

}  // namespace eofkit::io
