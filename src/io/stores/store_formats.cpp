// Zarr stores in one file, as formats.

#include "core/text.hpp"
#include "io/catalog/first_file.hpp"
#include "io/formats/formats.hpp"
#include "io/stores/row_blocks.hpp"
#include "io/stores/store.hpp"

namespace eofkit::io {

extern const Format zarr_format;

namespace {

std::shared_ptr<const File> open_zipped(const std::shared_ptr<const ByteSource>& bytes) {
  return zarr_format.open(open_zipped_store(bytes));
}

std::shared_ptr<const File> open_references(const std::shared_ptr<const ByteSource>& bytes) {
  if (lists_row_blocks(*bytes)) return open_row_blocks(*bytes);
  if (!catalog::is_catalog(*bytes)) return zarr_format.open(open_referenced_store(bytes));
  if (!lower(bytes->name()).ends_with(".json"))
    throw input_error("this is a catalog, whose name must end in .json. Rename it.");
  return catalog::open_first_file(bytes);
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
