// A whole store. Each entry is a line with its key, then its value, then a blank line.

#include "harness.hpp"
#include "io/formats/zarr/file.hpp"
#include "memory_store.hpp"
#include "read_all.hpp"

void eofkit::fuzz::run(std::string_view input) {
  MemoryStore::Values values;
  while (!input.empty()) {
    const std::string key(take_until(input, "\n"));
    values[key] = take_until(input, "\n\n");
  }
  read_all(io::ZarrFile(std::make_shared<MemoryStore>(std::move(values))));
}
