#include "storage/file.hpp"

#include <array>
#include <string_view>

#include "storage/classic_file.hpp"
#include "storage/hdf5_file.hpp"
#include "storage/posix_file.hpp"

namespace eofkit::storage {
namespace {

bool has_signature(const PosixFile& file, Index offset, std::string_view signature) {
  std::string found(signature.size(), '\0');
  if (offset + std::ssize(found) > file.size()) return false;
  file.read(offset, std::as_writable_bytes(std::span(found)));
  return found == signature;
}

}  // namespace

ReadCounts& ReadCounts::operator+=(const ReadCounts& other) {
  bytes_read += other.bytes_read;
  bytes_decoded += other.bytes_decoded;
  chunks += other.chunks;
  absent_chunks += other.absent_chunks;
  return *this;
}

std::optional<Format> detect_format(const std::string& path) {
  const PosixFile file(path);
  for (const char* signature : {"CDF\x01", "CDF\x02", "CDF\x05"}) {
    if (has_signature(file, 0, signature)) return Format::classic;
  }
  // HDF5 may follow a user block of 512 bytes times a power of two.
  for (Index offset = 0; offset < file.size(); offset = std::max<Index>(512, 2 * offset)) {
    if (has_signature(file, offset, "\x89HDF\r\n\x1a\n")) return Format::hdf5;
  }
  return std::nullopt;
}

std::unique_ptr<File> open_file(const std::string& path) {
  const auto format = detect_format(path);
  if (format == Format::classic) return std::make_unique<ClassicFile>(path);
  if (format == Format::hdf5) return std::make_unique<Hdf5File>(path);
  const PosixFile file(path);
  if (file.size() == 0) throw input_error("the file is empty. {}", replace_the_file);
  if (has_signature(file, 0, "GRIB")) {
    throw input_error("this is a GRIB file. Convert it first: cdo -f nc4 copy INPUT OUTPUT.nc");
  }
  throw input_error(
      "this is neither a NetCDF nor an HDF5 file. Check the name, and unpack it if it is an archive.");
}

}  // namespace eofkit::storage
