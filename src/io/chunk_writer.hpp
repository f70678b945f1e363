// Writing chunks that are already encoded, so that all ranks and threads can compress.
#pragma once

#include "core/schema.hpp"
#include "io/codecs/chunk_encoder.hpp"

namespace eofkit::io {

/// Errors give the cause; the caller adds the output's name. Threads may write at once.
class ChunkWriter {
 public:
  virtual ~ChunkWriter() = default;

  /// `origin` is the chunk's first element. Chunks at the far edges are padded to full size, and a variable
  /// with no dimensions is one chunk.
  virtual void write(const Variable& variable, const Shape& origin, std::span<const std::byte> encoded) = 0;
  virtual void close() = 0;
};

struct ChunkOptions {
  Compression compression;  ///< Of the variables marked `filtered`.
  int version = 3;          ///< Of a format that has several.
  bool is_bare = false;     ///< Without the names of dimensions, in a format that can do without.
  bool is_first = true;     ///< Every process has a writer for a folder, and the first writes its metadata.
};

/// `schema` must outlive the writer. Only one process may write to a file.
using CreateChunks = std::unique_ptr<ChunkWriter>(const std::string& path, const Schema& schema,
                                                  const ChunkOptions& options);

}  // namespace eofkit::io
