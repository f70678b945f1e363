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

/// For a NetCDF-4 or HDF5 file in which the variables are defined. Only one process may have it open.
[[nodiscard]] std::unique_ptr<ChunkWriter> open_hdf5_chunks(const std::string& path);

/// For a folder, which any number of processes may share. It is no store until its metadata is written.
[[nodiscard]] std::unique_ptr<ChunkWriter> open_zarr_chunks(const std::string& path, int version);

/// Consolidated, and as xarray reads it. Variables marked `filtered` have the compression.
void write_zarr_metadata(const std::string& path, const Schema& schema, int version, Compression compression);

}  // namespace eofkit::io
