// A stored inventory of GRIB messages, arranged and read. Its files all hold the input itself.

#include "../io/memory_bytes.hpp"
#include "harness.hpp"
#include "io/formats/grib/file.hpp"
#include "read_all.hpp"

void eofkit::fuzz::run(std::string_view input) {
  namespace grib = io::grib;
  const unsigned flags = take_byte(input);
  const grib::Inventory inventory = grib::Inventory::from_json(io::Json::parse(input));
  require(grib::Inventory::from_json(io::Json::parse(inventory.to_json())).to_json() == inventory.to_json(),
          "an inventory to survive storing");
  // The cost must not follow what the input claims.
  for (const grib::Grid& grid : inventory.grids) {
    if (grid["numberOfDataPoints"] > 1e5 || grid["N"] > 100) return;
  }
  const grib::Choices choices = {
      {}, static_cast<Accumulations>(flags % 4), static_cast<Overlap>(flags / 4 % 3), true};
  read_all(grib::Collection(inventory, choices,
                            [&](const std::string& /*name*/) { return test::in_memory(input); }));
}
