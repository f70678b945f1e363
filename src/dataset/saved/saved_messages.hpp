// GRIB files in catalogs. A run of them shares a block, which is the JSON of their inventory.
#pragma once

#include "dataset/catalog/assembly.hpp"
#include "io/catalog/catalog_text.hpp"
#include "io/formats/grib/inventory.hpp"

namespace eofkit::dataset {

struct GribFile {
  std::string name;
  const io::catalog::Contents* contents = nullptr;  ///< The catalog that has its messages, if any does.
  Index number = 0;                                 ///< In that.
};

/// Collective, and the same on every rank. It has the usual keys. Only files without a catalog are scanned.
[[nodiscard]] io::grib::Inventory gather_messages(std::span<const GribFile> files, const Assembly& assembly);

/// Adds an entry for each of the inventory's files, which have these stamps. Its records are sorted.
void add_messages(const io::grib::Inventory& inventory, std::span<const std::string> stamps,
                  io::catalog::Draft& draft);

}  // namespace eofkit::dataset
