// The table of --stations.

#include "dataset/tables/sites.hpp"

#include <cmath>

#include "core/error.hpp"
#include "harness.hpp"

void eofkit::fuzz::run(std::string_view input) {
  for (const dataset::Site& site : dataset::read_sites(as_file(input)))
    require(!site.name.empty() && std::abs(site.latitude) <= 90 && std::abs(site.longitude) <= 360,
            "a name and a place");
}
