#pragma once

#include "io/bytes/paths.hpp"
#include "io/formats/formats.hpp"
#include "io/formats/hdf5/file.hpp"
#include "io/loan.hpp"

namespace eofkit::io {

/// The signature may follow a user block of 512 bytes times a power of two.
[[nodiscard]] inline bool is_hdf5(const std::string& path) {
  if (is_folder(path)) return false;
  const PosixFile file(path);
  for (Index offset = 0; offset < file.size(); offset = std::max<Index>(512, 2 * offset)) {
    if (file.text_at(offset, 8) == "\x89HDF\r\n\x1a\n") return true;
  }
  return false;
}

inline constexpr Format hdf5_format = {
    .name = "NetCDF-4 or HDF5", .matches = is_hdf5, .open = [](const std::string& path) {
      return with_loans(path, std::make_unique<Hdf5File>(path));
    }};

}  // namespace eofkit::io
