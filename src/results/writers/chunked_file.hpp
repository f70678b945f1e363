// A NetCDF-4, HDF5 or Zarr output that all ranks fill with encoded chunks. docs/rechunking.md describes it.
#pragma once

#include <atomic>

#include "io/bytes/staged_file.hpp"
#include "io/formats/formats.hpp"
#include "parallel/mailbox.hpp"

namespace eofkit::results {

/// What comes before an encoded chunk, in a message or a log.
struct ChunkAddress {
  Index variable = 0;
  Index chunk = 0;
};

/// Each rank writes its own chunks of a store. Those of a file go by mail to rank 0, since HDF5 can only take
/// encoded chunks from one process.
class ChunkedFile {
 public:
  /// Collective. `file` is null except on rank 0, and is left for the caller to commit. Every variable with
  /// dimensions has chunks.
  ChunkedFile(const parallel::Communicator& comm, const io::StagedFile* file, Schema schema,
              io::ChunkOptions options);

  [[nodiscard]] const Schema& schema() const { return schema_; }
  /// What netCDF and HDF5 take to define the variables, and may keep.
  [[nodiscard]] static Index library_bytes(const Schema& schema, const io::Format& format);

  [[nodiscard]] io::ChunkEncoder encoder_for(Index variable) const;

  /// Threads may call these at once. `chunk` is the row-major number among the variable's.
  void put(parallel::Mailbox& mailbox, Index variable, Index chunk, std::span<const std::byte> encoded);
  void receive(std::span<const std::byte> message);

  /// Collective.
  void close();
  /// By this rank.
  [[nodiscard]] Index bytes_written() const { return written_; }

 private:
  void write(Index variable, Index chunk, std::span<const std::byte> encoded);
  const parallel::Communicator& comm_;
  const io::StagedFile* file_;
  Schema schema_;
  io::Compression compression_;
  std::string name_;
  const io::Format& format_;
  std::unique_ptr<io::ChunkWriter> writer_;
  std::atomic<Index> written_ = 0;
};

}  // namespace eofkit::results
