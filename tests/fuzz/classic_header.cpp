// A NetCDF-3 file.

#include "harness.hpp"
#include "read_all.hpp"
#include "storage/classic_file.hpp"

void eofkit::fuzz::run(std::string_view input) { read_all(storage::ClassicFile(as_file(input))); }
