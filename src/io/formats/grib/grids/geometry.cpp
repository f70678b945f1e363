#include "io/formats/grib/grids/geometry.hpp"

#include <cmath>

#include "core/text.hpp"
#include "io/formats/grib/grids/projection.hpp"
#include "io/formats/grib/grids/rings.hpp"
#include "io/limits.hpp"

namespace eofkit::io::grib {
namespace {

constexpr Index longest_side = 1'000'000;

Index count_in(const Grid& grid, const char* key, Index most) {
  if (!(grid[key] >= 1 && grid[key] <= real(most))) throw senseless(grid, key);
  return static_cast<Index>(grid[key]);
}

Coordinate even_axis(const std::string& name, const char* standard_name, const char* units, Index count,
                     double first, double step) {
  return coordinate(name, {name}, {count}, {{"standard_name", standard_name}, {"units", units}},
                    [=](Index i) { return first + step * real(i); });
}

void add_axes(Geometry& geometry, Coordinate rows, Coordinate columns) {
  geometry.map.dimensions = {rows.variable.name, columns.variable.name};
  geometry.coordinates.push_back(std::move(rows));
  geometry.coordinates.push_back(std::move(columns));
}

void add_mapping(Geometry& geometry, Attributes mapping, const std::string& suffix) {
  geometry.coordinates.push_back(
      {{.name = "crs" + suffix, .type = ValueType::int32, .attributes = std::move(mapping)},
       [](Index) { return 0; }});
  geometry.map.attributes.set("grid_mapping", "crs" + suffix);
}

void add_parallels(Geometry& geometry, const Grid& grid, const std::string& suffix) {
  const bool is_rotated = grid.type.find("rotated") != std::string::npos;
  const Shape shape = geometry.map.shape;
  const std::string name = (is_rotated ? "rlat" : "latitude") + suffix;
  const auto rows = std::make_shared<const std::vector<Parallel>>(parallels_of(grid, shape[0]));
  Coordinate latitudes = coordinate(name, {name}, {shape[0]},
                                    {{"standard_name", is_rotated ? "grid_latitude" : "latitude"},
                                     {"units", is_rotated ? "degrees" : "degrees_north"}},
                                    [rows](Index j) { return (*rows)[j].latitude; });
  if (grid.type.ends_with("gg")) {
    latitudes.variable.attributes.set("bounds", name + "_bnds");
    geometry.coordinates.push_back(coordinate(name + "_bnds", {name, "bnds"}, {shape[0], 2}, {},
                                              [rows](Index i) { return (*rows)[i / 2].edges.at(i % 2); }));
  }
  const Arc arc = arc_of(grid, shape[1]);
  add_axes(
      geometry, std::move(latitudes),
      even_axis((is_rotated ? "rlon" : "longitude") + suffix, is_rotated ? "grid_longitude" : "longitude",
                is_rotated ? "degrees" : "degrees_east", shape[1], arc.first, arc.step));
  if (is_rotated) add_mapping(geometry, rotated_pole_of(grid), suffix);
}

void add_plane(Geometry& geometry, const Grid& grid, const Projection& projection,
               const std::string& suffix) {
  const Scanning scanning(grid);
  for (const char* key : {"DxInMetres", "DyInMetres"}) {
    if (!(grid[key] > 0)) throw senseless(grid, key);
  }
  add_axes(geometry,
           even_axis("y" + suffix, "projection_y_coordinate", "m", geometry.map.shape[0], projection.first_y,
                     (scanning.is_northward ? 1 : -1) * grid["DyInMetres"]),
           even_axis("x" + suffix, "projection_x_coordinate", "m", geometry.map.shape[1], projection.first_x,
                     (scanning.is_westward ? -1 : 1) * grid["DxInMetres"]));
  add_mapping(geometry, projection.mapping, suffix);
}

void add_rings(Geometry& geometry, const Grid& grid, const std::string& suffix) {
  const auto rings = std::make_shared<const std::vector<Ring>>(rings_of(grid, geometry.map.shape[0]));
  const auto add = [&](const std::string& name, const char* units, auto value_in) {
    geometry.coordinates.push_back(coordinate(
        name + suffix, geometry.map.dimensions, geometry.map.shape,
        {{"standard_name", name}, {"units", units}}, [rings, value_in](Index point) {
          const Ring& ring =
              *std::ranges::upper_bound(*rings, point, {}, [](const Ring& one) { return one.points.end; });
          return value_in(ring, point - ring.points.begin);
        }));
  };
  add("latitude", "degrees_north", [](const Ring& ring, Index /*i*/) { return ring.latitude; });
  add("longitude", "degrees_east",
      [](const Ring& ring, Index i) { return ring.arc.first + ring.arc.step * real(i); });
  add("cell_area", "m2", [](const Ring& ring, Index /*i*/) { return ring.cell_area; });
  geometry.map.attributes.set("coordinates", fmt::format("latitude{0} longitude{0}", suffix));
  geometry.map.attributes.set("cell_measures", "area: cell_area" + suffix);
}

}  // namespace

Coordinate coordinate(const std::string& name, std::vector<std::string> dimensions, Shape shape,
                      std::initializer_list<std::pair<const char*, std::string>> attributes,
                      std::function<double(Index)> value_at) {
  Variable variable{.name = name, .dimensions = std::move(dimensions), .shape = std::move(shape)};
  for (const auto& [key, text] : attributes) {
    if (!text.empty()) variable.attributes.set(key, text);
  }
  return {std::move(variable), std::move(value_at)};
}

Scanning::Scanning(const Grid& grid) {
  const double mode = grid["scanningMode"];
  const int flags = mode >= 0 && mode < 256 ? static_cast<int>(mode) : 0;
  is_westward = (flags & 0x80) != 0;
  is_northward = (flags & 0x40) != 0;
  is_by_column = (flags & 0x20) != 0;
  alternates = (flags & 0x10) != 0;
  is_staggered = (flags & 0x0e) != 0;
}

Geometry geometry_of(const Grid& grid, const std::string& suffix) {
  if (grid.type == "sh")
    throw input_error("is in spherical harmonics, and has no grid. Put it on one first, as with cdo sp2gp.");
  const Index points = count_in(grid, "numberOfDataPoints", largest_chunk / bytes_of<float>);
  const Scanning scanning(grid);
  Geometry geometry;
  Variable& map = geometry.map;
  map.attributes.set("GRIB_gridType", grid.type);
  if (grid.rings.empty() && grid["Ni"] * grid["Nj"] == real(points)) {
    map.shape = {count_in(grid, "Nj", longest_side), count_in(grid, "Ni", longest_side)};
    map.dimensions = {"y" + suffix, "x" + suffix};
  } else {
    map.shape = {points};
    map.dimensions = {"cell" + suffix};
  }
  const bool has_parallels =
      is_one_of(grid.type, {"regular_ll", "regular_gg", "rotated_ll", "rotated_gg", "regular_rotated_gg"});
  const std::optional<Projection> projection = projection_of(grid);
  if ((has_parallels || projection) && map.rank() != 2) throw senseless(grid, "Ni");
  if (scanning.is_staggered || (map.rank() == 1 && (scanning.alternates || scanning.is_by_column)))
    throw senseless(grid, "scanningMode");

  if (has_parallels) {
    add_parallels(geometry, grid, suffix);
  } else if (projection) {
    add_plane(geometry, grid, *projection, suffix);
  } else if (is_one_of(grid.type, {"reduced_gg", "reduced_ll"})) {
    add_rings(geometry, grid, suffix);
  } else {  // As for ICON, whose cells are in a file of their own.
    const double number = grid["numberOfGridInReference"];
    map.attributes.set("number_of_grid_in_reference", ValueType::float64, {std::isnan(number) ? 0 : number});
  }
  return geometry;
}

bool is_same_grid(const Grid& a, const Grid& b) {
  if (&a == &b) return true;
  const auto is_in_other = [](const Grid& one, const Grid& other) {
    return std::ranges::all_of(one.keys, [&](const auto& entry) {
      const auto& [key, value] = entry;
      const double difference = value - other[key];
      return key.ends_with("InDegrees")  ? std::abs(std::remainder(difference, 360.0)) <= 1.001e-3
             : key.ends_with("InMetres") ? std::abs(difference) <= 1
                                         : difference == 0;
    });
  };
  return a.type == b.type && a.rings == b.rings && is_in_other(a, b) && is_in_other(b, a);
}

}  // namespace eofkit::io::grib
