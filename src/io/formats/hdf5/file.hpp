#pragma once

#include "io/chunk_writer.hpp"
#include "io/flat_array.hpp"
#include "parallel/communicator.hpp"

namespace eofkit::io {

/// NetCDF-4 or plain HDF5, opened by this rank alone.
class Hdf5File final : public File {
 public:
  explicit Hdf5File(std::shared_ptr<const ByteSource> bytes);
  explicit Hdf5File(const std::string& path) : Hdf5File(open_bytes(path)) {}
  Hdf5File(const Hdf5File&) = delete;
  Hdf5File& operator=(const Hdf5File&) = delete;
  ~Hdf5File() override;

  [[nodiscard]] Schema schema() const override;
  [[nodiscard]] std::unique_ptr<Array> open(const std::string& variable) const override;

  /// Where a contiguous variable lies, once it has its room.
  [[nodiscard]] FlatLayout layout(const std::string& variable) const;

 private:
  std::shared_ptr<const ByteSource> bytes_;
  std::int64_t id_;  ///< An hid_t; hdf5.h stays out of this header.
};

/// NetCDF-4, or plain HDF5 if it is to be bare.
CreateChunks create_hdf5_chunks;

struct MpiIoSettings {
  /// Reads are collective if this is set and the dataset is contiguous. One thread of each rank may then
  /// read, and no rank may wait for another between its reads.
  bool is_collective = false;
  std::vector<std::string> hints;  ///< "KEY=VALUE".
};

/// A dataset that is open on all ranks.
struct SharedArray {
  std::shared_ptr<const Array> array;
  bool uses_mpi_io = false;
  std::string hints;  ///< Those of the settings that MPI says it has, with their values.
  /// Set if reads are collective. Each rank calls it once, after its last read. Ranks may make any number of
  /// those.
  std::function<void()> end_reads;
};

/// Collective. Opens a dataset through parallel HDF5's MPI-IO driver, runs `use`, and closes it. `use` is
/// collective too, and may throw only a SharedError. An input that is no HDF5 file of this
/// machine is opened in its usual way.
void with_mpi_io(const parallel::Communicator& comm, const std::string& path, const std::string& variable,
                 const MpiIoSettings& settings, const std::function<void(const SharedArray&)>& use);

}  // namespace eofkit::io
