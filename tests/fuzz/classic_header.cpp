// A NetCDF-3 file.

#include "../io/memory_bytes.hpp"
#include "harness.hpp"
#include "io/formats/netcdf/classic_file.hpp"
#include "read_all.hpp"

void eofkit::fuzz::run(std::string_view input) { read_all(io::ClassicFile(test::in_memory(input))); }
