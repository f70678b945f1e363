// The records of a catalog, after their decompression. The first byte says which.

#include "../io/memory_bytes.hpp"
#include "harness.hpp"
#include "io/catalog/placed_array.hpp"
#include "io/catalog/records.hpp"

void eofkit::fuzz::run(std::string_view input) {
  namespace catalog = io::catalog;
  switch (take_byte(input) % 4) {
    case 0: return (void)catalog::bytes_of_record(catalog::form_from(input));
    case 1: return (void)catalog::bytes_of_record(catalog::reading_from(input));
    case 2: return (void)catalog::bytes_of_record(catalog::entry_from(input));
    default: break;
  }
  const Variable variable{.shape = {2, 3}};
  for (const std::string_view bytes : catalog::placements_in(input)) {
    std::optional<io::Placement> placement = catalog::placement_from(bytes, variable);
    const auto array =
        placement ? catalog::open_placed(test::in_memory(input), std::move(*placement)) : nullptr;
    std::vector<double> values(volume(variable.shape));
    io::Workspace workspace;
    if (array) array->read(whole(variable.shape), std::span(values), workspace);
  }
}
