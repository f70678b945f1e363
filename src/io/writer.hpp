// One interface for writing every format.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "core/schema.hpp"
#include "parallel/communicator.hpp"

namespace eofkit::io {

/// A new file with a fixed schema. Errors give the cause; the caller adds the file's name.
class Writer {
 public:
  virtual ~Writer() = default;

  /// Writes `box` of a variable, converting to its type. Characters are passed as their codes.
  virtual void write(const std::string& variable, const Box& box, std::span<const double> values) = 0;

  /// Must be called for the file to be complete.
  virtual void close() = 0;
};

struct WriteOptions {
  int deflate = 0;  ///< The level for variables marked `filtered`, which are also shuffled.
  /// If set, creating, `write` and `close` are collective, and a rank with nothing to write passes an empty
  /// box.
  const parallel::Communicator* comm = nullptr;
};

[[nodiscard]] std::unique_ptr<Writer> create_netcdf4(const std::string& path, const Schema& schema,
                                                     const WriteOptions& options = {});

/// NetCDF-3 with 64-bit offsets. The first dimension of the last variable is the record dimension.
[[nodiscard]] std::unique_ptr<Writer> create_classic(const std::string& path, const Schema& schema,
                                                     const parallel::Communicator& comm);

/// Plain datasets and attributes; dimension names are not stored.
[[nodiscard]] std::unique_ptr<Writer> create_hdf5(const std::string& path, const Schema& schema,
                                                  const WriteOptions& options = {});

/// An output's format follows its name. Inputs are told by their content.
[[nodiscard]] inline bool has_hdf5_suffix(std::string_view path) {
  return path.ends_with(".h5") || path.ends_with(".hdf5");
}

[[nodiscard]] inline bool has_zarr_suffix(std::string_view path) {
  return path.ends_with(".zarr") || path.ends_with(".zarr/");
}

/// The bytes of a schema's values, before any compression.
[[nodiscard]] inline Index data_size(const Schema& schema) {
  Index bytes = 0;
  for (const Variable& variable : schema.variables)
    bytes += volume(with(variable.shape, 0, size_of(variable.type)));
  return bytes;
}

}  // namespace eofkit::io
