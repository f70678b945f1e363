#pragma once

#include <cstdint>
#include <functional>

#include "parallel/communicator.hpp"
#include "storage/file.hpp"

namespace eofkit::storage {

/// NetCDF-4 or plain HDF5, opened by this rank alone.
class Hdf5File final : public File {
 public:
  explicit Hdf5File(std::string path);
  Hdf5File(const Hdf5File&) = delete;
  Hdf5File& operator=(const Hdf5File&) = delete;
  ~Hdf5File() override;

  [[nodiscard]] Schema schema() const override;
  [[nodiscard]] std::unique_ptr<Array> open(const std::string& variable) const override;

 private:
  std::string path_;
  std::int64_t id_;  ///< An hid_t; hdf5.h stays out of this header.
};

/// Collective. Opens a dataset on every rank through parallel HDF5's MPI-IO driver, runs `use`, and closes
/// it. Reads are independent, so ranks may make any number of them. `use` is collective too, and may throw
/// only a SharedError. An input that is not HDF5 is opened in its usual way.
void with_mpi_io(const parallel::Communicator& comm, const std::string& path, const std::string& variable,
                 const std::function<void(const std::shared_ptr<const Array>&)>& use);

}  // namespace eofkit::storage
