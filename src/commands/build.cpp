#include "eofkit/build.hpp"

#include <mpi.h>

#include "core/text.hpp"
#include "io/arrow/arrow.hpp"
#include "io/formats/grib/eccodes.hpp"
#include "io/remote/http/transport.hpp"

namespace eofkit {
namespace {

/// Such as "Open MPI v4.1.4", without the details that follow.
std::string mpi_name() {
  std::string text(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  return join(split(text.substr(0, std::min(text.find_first_of(",\n"), text.find('\0'))), " \t"), " ");
}

}  // namespace

std::string describe_build() {
  std::string formats = "NetCDF-3, NetCDF-4, HDF5, Zarr 2 and 3, kerchunk";
  std::string places = "files";
  std::string lacking;
  const auto try_out = [&](std::string& list, const char* names, const char* library, void (*load)()) {
    try {
      load();
      list += fmt::format(", {}", names);
    } catch (const Error&) {
      lacking += fmt::format("Lacks: {}, for {}\n", library, names);
    }
  };
  try_out(formats, "GRIB 1 and 2", "ecCodes", io::grib::require_eccodes);
  try_out(formats, "Parquet, CSV", "Apache Arrow", [] { (void)io::arrow_for(""); });
  try_out(places, "HTTP, HTTPS, S3, GCS", "libcurl", [] { const io::remote::Transport transport(1); });
  return fmt::format("Reads: {}\nFrom:  {}\n{}MPI:   {}\n", formats, places, lacking, mpi_name());
}

}  // namespace eofkit
