#include "dataset/tables/sites.hpp"

#include <array>
#include <cmath>
#include <set>

#include "core/text.hpp"
#include "dataset/tables/table.hpp"

namespace eofkit::dataset {
namespace {

constexpr std::size_t most_sites = 1'000'000;

constexpr std::array<TableColumn, 3> site_columns = {{
    {TableColumn::Kind::name, "name", "name,station_name,station name,station,site,station_id,id"},
    {TableColumn::Kind::latitude, "latitude", "lat,latitude", true},
    {TableColumn::Kind::longitude, "longitude", "lon,longitude,long,lng", true},
}};

Site site_at(std::string_view latitude, std::string_view longitude) {
  const auto north = number_in(latitude, TableColumn::Kind::latitude);
  const auto east = number_in(longitude, TableColumn::Kind::longitude);
  if (!north || std::abs(*north) > 90)
    throw input_error("the latitude '{}' is not a number from -90 to 90.", latitude);
  if (!east || std::abs(*east) > 360)
    throw input_error("the longitude '{}' is not a number from -360 to 360.", longitude);
  return {place_name(*north, *east), *north, *east};
}

}  // namespace

std::string place_name(double latitude, double longitude) {
  return fmt::format("{:.7g}{}_{:.7g}{}", std::abs(latitude), latitude < 0 ? 'S' : 'N', std::abs(longitude),
                     longitude < 0 ? 'W' : 'E');
}

Site parse_site(const std::string& text, std::string_view option) {
  const std::vector<std::string> sides = split(text, ",");
  if (sides.size() != 2)
    throw input_error("{} takes LAT,LON, as in 12.5S,130.8E, and not '{}'.", option, text);
  return about(fmt::format("{} {}", option, text), [&] { return site_at(sides[0], sides[1]); });
}

std::vector<Site> read_sites(const std::string& path) {
  std::vector<Site> sites;
  std::set<std::string> names;
  read_table(path, site_columns, [&](std::span<const TableCell> cells) {
    Site site = site_at(cells[1].text, cells[2].text);
    if (!cells[0].text.empty()) site.name = cells[0].text;
    if (!names.insert(site.name).second)
      throw input_error("the station '{}' is given twice. Rename or remove one.", site.name);
    if (sites.size() == most_sites)
      throw input_error("the limit is {} stations. Split the file.", most_sites);
    sites.push_back(std::move(site));
  });
  if (sites.empty())
    throw input_error("{}: it lists no station. It needs a header such as name,lat,lon, and a line for each.",
                      path);
  return sites;
}

}  // namespace eofkit::dataset
