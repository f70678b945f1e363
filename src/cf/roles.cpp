#include "cf/roles.hpp"

#include <array>

#include "core/text.hpp"

namespace eofkit::cf {
namespace {

struct Unit {
  std::string_view spellings;
  double size;
};

constexpr std::array lengths = {Unit{"m meter meters metre metres gpm", 1},
                                Unit{"cm centimeter centimeters centimetre centimetres", 1e-2},
                                Unit{"mm millimeter millimeters millimetre millimetres", 1e-3},
                                Unit{"km kilometer kilometers kilometre kilometres", 1e3},
                                Unit{"ft foot feet", 0.3048}};
constexpr std::array pressures = {Unit{"hpa hectopascal hectopascals mb mbar mbars millibar millibars", 1},
                                  Unit{"pa pascal pascals", 1e-2},
                                  Unit{"kpa", 10},
                                  Unit{"dbar dbars db decibar decibars", 100},
                                  Unit{"bar bars", 1e3},
                                  Unit{"atm", 1013.25}};

bool is_among(const std::string& word, std::string_view words) {
  for (auto at = words.find(word); !word.empty() && at != std::string_view::npos;
       at = words.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' ')) return true;
  }
  return false;
}

/// 0 if the units are none of these.
double size_among(std::span<const Unit> table, const std::string& units) {
  const auto found =
      std::ranges::find_if(table, [&](const Unit& unit) { return is_among(units, unit.spellings); });
  return found == table.end() ? 0 : found->size;
}

std::string plain_units(const Variable& variable) {
  std::string units = lower(variable.attributes.text("units"));
  std::erase_if(units, [](char c) { return c == '_' || c == ' '; });
  return units;
}

RoleMatch by_attribute(Role role, const Variable& coordinate, const char* attribute) {
  return {role, fmt::format("{} {}", attribute, coordinate.attributes.text(attribute))};
}

RoleMatch by_name(Role role) { return {role, "its name", true}; }

RoleMatch horizontal_role(const Variable& coordinate, const std::string& name, const std::string& units) {
  const std::string standard_name = coordinate.attributes.text("standard_name");
  // ICON's grid files give the true places of cells, vertices and edges the standard names of rotated ones.
  if ((units.starts_with("rad") || standard_name.starts_with("grid_")) &&
      is_among(name, "clat vlat elat clon vlon elon"))
    return by_attribute(name.ends_with("lat") ? Role::latitude : Role::longitude, coordinate, "units");
  if (standard_name == "grid_latitude")
    return by_attribute(Role::rotated_latitude, coordinate, "standard_name");
  if (standard_name == "grid_longitude")
    return by_attribute(Role::rotated_longitude, coordinate, "standard_name");
  if (is_among(units, "degreesnorth degreenorth degreesn degreen degn degnorth"))
    return by_attribute(Role::latitude, coordinate, "units");
  if (is_among(units, "degreeseast degreeeast degreese degreee dege degeast"))
    return by_attribute(Role::longitude, coordinate, "units");
  if (!units.empty() && !is_among(units, "degrees degree deg radians radian rad")) return {};

  if (standard_name == "latitude") return by_attribute(Role::latitude, coordinate, "standard_name");
  if (standard_name == "longitude") return by_attribute(Role::longitude, coordinate, "standard_name");
  if (name == "rlat") return by_name(Role::rotated_latitude);
  if (name == "rlon") return by_name(Role::rotated_longitude);
  const std::string long_name = lower(coordinate.attributes.text("long_name"));
  if (long_name == "latitude" ||
      is_among(name,
               "lat latc latitude nav_lat gphit tlat xlat geolat clat lat_rho latcell latedge latvertex"))
    return by_name(Role::latitude);
  if (long_name == "longitude" ||
      is_among(name,
               "lon lonc longitude nav_lon glamt tlong xlong geolon clon lon_rho loncell lonedge lonvertex"))
    return by_name(Role::longitude);
  return {};
}

RoleMatch vertical_role(const Variable& coordinate, const std::string& name, const std::string& units) {
  const auto says = [&](const char* attribute, std::string_view values) {
    return is_among(lower(coordinate.attributes.text(attribute)), values);
  };
  if (size_among(pressures, units) > 0) return by_attribute(Role::vertical, coordinate, "units");
  for (const auto& [attribute, values] : {std::pair("positive", "up down"),
                                          {"axis", "z"},
                                          {"cartesian_axis", "z"},
                                          {"standard_name", "depth height altitude air_pressure"}}) {
    if (says(attribute, values)) return by_attribute(Role::vertical, coordinate, attribute);
  }
  if (is_among(name, "depth deptht height altitude lev level plev") ||
      (name == "z" && size_among(lengths, units) > 0))
    return by_name(Role::vertical);
  return {};
}

}  // namespace

RoleMatch role_of(const Variable& coordinate) {
  const std::string former_name = coordinate.attributes.text("eofkit_former_name");
  const std::string name = lower(former_name.empty() ? base_name(coordinate.name) : former_name);
  const std::string units = plain_units(coordinate);
  const RoleMatch horizontal = horizontal_role(coordinate, name, units);
  return horizontal.role != Role::other ? horizontal : vertical_role(coordinate, name, units);
}

std::string_view name_of(Role role) {
  constexpr std::array names = {"other",    "latitude",         "longitude",
                                "vertical", "rotated latitude", "rotated longitude"};
  return names.at(static_cast<std::size_t>(role));
}

char projected_axis(const Variable& coordinate) {
  const std::string name = lower(base_name(coordinate.name));
  for (const char letter : {'x', 'y'}) {
    const std::string own(1, letter);
    const bool is_marked = coordinate.attributes.text("standard_name") == "projection_" + own + "_coordinate";
    if ((is_marked && plain_units(coordinate).empty()) ||
        (metres_in(coordinate) > 0 && (is_marked || lower(coordinate.attributes.text("axis")) == own ||
                                       is_one_of(name, {own, own + "c", own + "grid"}))))
      return letter;
  }
  return 0;
}

bool is_in_radians(const Variable& coordinate) {
  const std::string units = plain_units(coordinate);
  // MPAS leaves its radians unstated in older meshes.
  return units.starts_with("rad") ||
         (units.empty() &&
          is_among(base_name(coordinate.name), "latCell lonCell latEdge lonEdge latVertex lonVertex"));
}

bool measures_levels(const Variable& variable) {
  return metres_in(variable) > 0 || size_among(pressures, plain_units(variable)) > 0;
}

double metres_in(const Variable& variable) {
  const std::string units = plain_units(variable);
  return units == "100km" ? 1e5 : size_among(lengths, units);  // TOPAZ counts in those.
}

LevelScale level_scale(const Variable& coordinate, std::span<const double> centres) {
  if (!measures_levels(coordinate)) return {1, coordinate.attributes.text("units")};
  const double sign = std::ranges::none_of(centres, [](double centre) { return centre > 0; }) ? -1 : 1;
  const double size = size_among(pressures, plain_units(coordinate));
  if (size == 0) return {sign * metres_in(coordinate), "m"};
  const bool is_in_water =
      size == 100 || coordinate.attributes.text("standard_name").starts_with("sea_water_pressure");
  return is_in_water ? LevelScale{sign * size / 100, "dbar"} : LevelScale{sign * size, "hPa"};
}

}  // namespace eofkit::cf
