#include "io/arrow/module/module.hpp"

// The one symbol that the module exports.
extern "C" [[gnu::visibility("default")]] const eofkit::io::Arrow eofkit_arrow = {
    eofkit::io::with_arrow::open_parquet, eofkit::io::with_arrow::create_parquet,
    eofkit::io::with_arrow::split_csv, eofkit::io::with_arrow::unpack};
