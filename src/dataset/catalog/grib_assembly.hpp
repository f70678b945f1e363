// GRIB files, scanned by all ranks and threads, and mounted as one.
#pragma once

#include "dataset/catalog/assembly.hpp"
#include "io/formats/grib/inventory.hpp"

namespace eofkit::dataset {

/// Collective. Those of `paths` that are GRIB. Files are named like GRIB, like other data or like neither,
/// and the first of each sort speaks for all.
[[nodiscard]] std::vector<std::string> grib_files_among(const std::vector<std::string>& paths,
                                                        const parallel::Communicator& comm);

/// Collective, and the same on every rank. It has the usual keys, and those of --grib.
[[nodiscard]] io::grib::Inventory scan_grib(const std::vector<std::string>& paths, const Assembly& assembly);

/// Collective. Mounts the messages that the request chooses, and adds the name to `data`, from where the
/// inventory's files are removed. They are scanned again only if --grib names a key that it lacks.
void mount_grib(io::grib::Inventory inventory, InputFiles& files, const Assembly& assembly);

/// Collective. All three, if there is any GRIB in `data`.
void assemble_grib(InputFiles& files, const Assembly& assembly);

}  // namespace eofkit::dataset
