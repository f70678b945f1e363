// Zarr stores in one file, as formats.

#include "io/catalog/catalog_text.hpp"
#include "io/formats/formats.hpp"
#include "io/stores/store.hpp"

namespace eofkit::io {

extern const Format zarr_format;

namespace {

std::shared_ptr<const File> open_zipped(const std::shared_ptr<const ByteSource>& bytes) {
  return zarr_format.open(open_zipped_store(bytes));
}

std::shared_ptr<const File> open_references(const std::shared_ptr<const ByteSource>& bytes) {
  if (catalog::is_catalog(*bytes))
    throw input_error(
        "this is a catalog, which can only be an INPUT whose name ends in .json. Rename it, or name one of "
        "its files here.");
  return zarr_format.open(open_referenced_store(bytes));
}

}  // namespace

extern const Format zipped_format = {.name = "zipped Zarr",
                                     .suffixes = ".zarr.zip",
                                     .matches = starts_like_zip,
                                     .open = open_zipped,
                                     .may_be_other = true};
extern const Format references_format = {.name = "kerchunk references",
                                         .matches = starts_like_json,
                                         .open = open_references,
                                         .may_be_other = true};

}  // namespace eofkit::io
