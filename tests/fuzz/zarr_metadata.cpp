// A whole store. Each entry is a line with its key, then its value, then a blank line.

#include "../io/memory_bytes.hpp"
#include "harness.hpp"
#include "io/formats/formats.hpp"
#include "read_all.hpp"

namespace eofkit::io {
extern const Format zarr_format;
}

void eofkit::fuzz::run(std::string_view input) {
  test::MemoryBytes::Files files;
  while (!input.empty()) {
    const std::string key(take_until(input, "\n"));
    files[key] = take_until(input, "\n\n");
  }
  read_all(*io::zarr_format.open(std::make_shared<test::MemoryBytes>(std::move(files))));
}
