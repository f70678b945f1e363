// How a Zarr array's values lie in chunks, and its chunks in the store.
#pragma once

#include "io/codecs/chunk_codec.hpp"
#include "io/formats/zarr/type.hpp"

namespace eofkit::io::zarr {

/// Several chunks under one key, with an index of an offset and a size for each, as 64-bit integers.
struct Sharding {
  Shape chunks;  ///< In a shard, along each dimension.
  ChunkFormat index;
  bool index_is_big_endian = false;
  bool index_is_first = false;
};

struct Layout {
  DataType type;
  Shape shape;
  Shape chunk;    ///< What is decoded as one. Chunks at the edges are stored whole.
  Shape strides;  ///< Values between the indices of each dimension in a decoded chunk.
  ChunkFormat format;
  std::optional<Sharding> sharding;
  std::string prefix;  ///< Of all the array's keys.
  bool keys_start_with_c = false;
  std::string separator;

  /// Of the chunk, or the shard if there are shards, with these indices.
  [[nodiscard]] std::string key(const Shape& indices) const;
};

/// The shape of what is decoded as one, whether or not it can be. Empty if the chunks are not all alike.
[[nodiscard]] Shape chunk_shape_of(const Node& array);

/// Throws an input error that names any data type, codec or extension that eofkit does not read.
[[nodiscard]] Layout layout_of(const Node& array);

}  // namespace eofkit::io::zarr
