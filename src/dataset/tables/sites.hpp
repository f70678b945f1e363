// Places that a user asks for.
#pragma once

#include <string>
#include <vector>

#include "cf/sphere.hpp"
#include "core/error.hpp"

namespace eofkit::dataset {

struct Site {
  std::string name;
  double latitude = 0;
  double longitude = 0;

  [[nodiscard]] cf::Vector direction() const { return cf::Vector::at(latitude, longitude); }
  void serialize(auto& archive) { archive(name, latitude, longitude); }
};

/// "LAT,LON", as in "-12.5,130.8" or "12.5S,130.8E". The site is named after its place.
[[nodiscard]] Site parse_site(const std::string& text, std::string_view option = phrase("<at>"));

/// A text table with a header that names the columns lat, lon and, if wanted, name. Without a header, lines
/// are "name,lat,lon" or "lat,lon".
[[nodiscard]] std::vector<Site> read_sites(const std::string& path);

/// "12.5S_130.8E".
[[nodiscard]] std::string place_name(double latitude, double longitude);

}  // namespace eofkit::dataset
