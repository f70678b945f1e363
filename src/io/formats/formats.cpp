#include "io/formats/formats.hpp"

#include <array>

#include "core/text.hpp"
#include "io/formats/hdf5/format.hpp"
#include "io/formats/netcdf/format.hpp"
#include "io/formats/zarr/format.hpp"

namespace eofkit::io {
namespace {

constexpr std::array formats = {&classic_format, &hdf5_format, &zarr_format};

/// A bulletin's heading may come before the first message, whose eighth byte is its edition.
bool is_grib(const PosixFile& file) {
  const std::string start = file.text_at(0, 64 * kibibyte);
  for (auto at = start.find("GRIB"); at != std::string::npos; at = start.find("GRIB", at + 1)) {
    if (at == 0 || (at + 7 < start.size() && (start[at + 7] == 1 || start[at + 7] == 2))) return true;
  }
  return false;
}

}  // namespace

const Format* format_of(const std::string& path) {
  for (const Format* format : formats) {
    if (format->matches(path)) return format;
  }
  return nullptr;
}

void refuse_grib(const std::string& path) {
  if (!is_grib(PosixFile(path))) return;
  throw input_error("this is a GRIB file. Convert it first: cdo -f nc4 copy {} {}", shell_quoted(path),
                    shell_quoted(path + ".nc"));
}

std::unique_ptr<File> open_file(const std::string& path) {
  if (const Format* format = format_of(path)) return format->open(path);
  if (is_folder(path)) return zarr_format.open(path);  // It says what the folder lacks.
  if (PosixFile(path).size() == 0) throw input_error("the file is empty. {}", replace_the_file);
  refuse_grib(path);
  throw input_error(
      "this is neither a NetCDF nor an HDF5 file. Check the name, and unpack it if it is an archive.");
}

}  // namespace eofkit::io
