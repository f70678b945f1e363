// Latitudes, longitudes and cell areas from a grid mapping, for a file that has only x and y.
#include "dataset/views/projected.hpp"

#include <cmath>

#include "cf/axes.hpp"
#include "cf/cell_geometry.hpp"
#include "dataset/views/adaptors.hpp"

namespace eofkit::dataset {

std::optional<MapGrid> map_grid_of(const Schema& schema, const Variable& variable) {
  std::vector<const Variable*> mapping = cf::referenced(schema, variable, "grid_mapping");
  // Arithmetic in xarray keeps it only among the coordinates.
  for (const Variable* other : cf::coordinates_of(schema, variable)) {
    if (other->attributes.has("grid_mapping_name")) mapping.push_back(other);
  }
  if (mapping.empty()) return std::nullopt;
  MapGrid map{.mapping = mapping[0],
              .unproject = cf::unprojection_of(mapping[0]->attributes),
              .is_rotated = mapping[0]->attributes.has("grid_north_pole_latitude")};
  for (const std::string& dimension : variable.dimensions) {
    const Variable* own = schema.coordinate(dimension);
    if (own == nullptr) continue;
    const cf::Role role = cf::role_of(*own).role;
    if (map.is_rotated ? role == cf::Role::rotated_longitude : cf::projected_axis(*own) == 'x') map.x = own;
    if (map.is_rotated ? role == cf::Role::rotated_latitude : cf::projected_axis(*own) == 'y') map.y = own;
  }
  return map.unproject && map.x != nullptr && map.y != nullptr ? std::optional(map) : std::nullopt;
}

MapAxis read_map_axis(const View& view, const MapGrid& map, const Variable& coordinate) {
  MapAxis axis{view.values(coordinate)};
  if (!std::ranges::all_of(axis.centres, [](double centre) { return std::isfinite(centre); }))
    throw input_error("the coordinate {} has missing values. Correct it.", coordinate.name);
  axis.bounds = view.bounds(coordinate);
  axis.widths = cf::cell_sizes(cf::Role::other, axis.centres, axis.bounds).sizes;
  const double unit = cf::metres_in(coordinate) > 0 ? cf::metres_in(coordinate) : 1;
  const std::vector<double> origin =
      map.mapping->attributes.numbers(&coordinate == map.x ? "false_easting" : "false_northing");
  for (std::vector<double>* values : {&axis.centres, &axis.bounds}) {
    for (double& value : *values) value = unit * (value - (origin.empty() ? 0 : origin[0]));
  }
  return axis;
}

void place_projected_grid(View& view, const std::string& field, Remarks& remarks) {
  const std::optional<MapGrid> grid = map_grid_of(view.schema(), view[field]);
  const auto is_in_the_way = [&](const Variable& other) {
    return other.name == "lat" || other.name == "lon" ||
           (other.axis_of(grid->y->name) && cf::role_of(other).role == cf::Role::latitude);
  };
  if (!grid || std::ranges::any_of(view.schema().variables, is_in_the_way)) return;

  const auto axes = std::make_shared<const std::array<MapAxis, 2>>(
      std::array{read_map_axis(view, *grid, *grid->y), read_map_axis(view, *grid, *grid->x)});
  const Variable map{.dimensions = {grid->y->name, grid->x->name},
                     .shape = {grid->y->shape[0], grid->x->shape[0]}};
  const cf::Unprojection unproject = grid->unproject;
  remarks.push_back(
      fmt::format("Latitudes and longitudes follow from the grid mapping {}.", grid->mapping->name));
  const auto add = [&](const char* name, const char* standard_name, const char* units,
                       double cf::Place::*part) {
    auto array = make_array([=]<class Value>(const Box& box, std::span<Value> values, auto& /*workspace*/) {
      const auto& [rows, columns] = *axes;
      auto next = values.begin();
      for (Index j = box[0].begin; j < box[0].end; ++j) {
        for (Index i = box[1].begin; i < box[1].end; ++i) {
          cf::Place place = unproject(columns.centres[i], rows.centres[j]);
          place.longitude = std::remainder(place.longitude, 360.0);
          place.area *= rows.widths[j] * columns.widths[i];
          *next++ = static_cast<Value>(place.*part);
        }
      }
    });
    view.put(derived_variable(map, name, standard_name, units), [array = std::move(array)] { return array; });
  };
  add("lat", "latitude", "degrees_north", &cf::Place::latitude);
  add("lon", "longitude", "degrees_east", &cf::Place::longitude);
  if (!grid->is_rotated) add("projected_area", "cell_area", nullptr, &cf::Place::area);
}

}  // namespace eofkit::dataset
