// Latitudes, longitudes and cell areas from a grid mapping, for a file that has only x and y.
#include <cmath>

#include "cf/axes.hpp"
#include "cf/cell_geometry.hpp"
#include "cf/map_projection.hpp"
#include "dataset/views/adaptors.hpp"

namespace eofkit::dataset {
namespace {

/// In metres from the false origin, or in degrees.
struct MapAxis {
  std::vector<double> centres;
  std::vector<double> widths;
};

MapAxis read_map_axis(const View& view, const Variable& coordinate, const std::vector<double>& false_origin) {
  MapAxis axis{view.values(coordinate)};
  if (!std::ranges::all_of(axis.centres, [](double centre) { return std::isfinite(centre); }))
    throw input_error("the coordinate {} has missing values. Correct it.", coordinate.name);
  axis.widths = cf::cell_sizes(cf::Role::other, axis.centres, view.bounds(coordinate)).sizes;
  const double unit = cf::metres_in(coordinate) > 0 ? cf::metres_in(coordinate) : 1;
  for (double& centre : axis.centres) centre = unit * (centre - (false_origin.empty() ? 0 : false_origin[0]));
  return axis;
}

}  // namespace

void place_projected_grid(View& view, const std::string& field, Remarks& remarks) {
  const Schema& schema = view.schema();
  const Variable& variable = view[field];
  std::vector<const Variable*> mapping = cf::referenced(schema, variable, "grid_mapping");
  // Arithmetic in xarray keeps it only among the coordinates.
  for (const Variable* other : cf::coordinates_of(schema, variable)) {
    if (other->attributes.has("grid_mapping_name")) mapping.push_back(other);
  }
  const cf::Unprojection unproject = mapping.empty() ? nullptr : cf::unprojection_of(mapping[0]->attributes);
  if (!unproject) return;
  const bool is_rotated = mapping[0]->attributes.has("grid_north_pole_latitude");
  const Variable* x = nullptr;
  const Variable* y = nullptr;
  for (const std::string& dimension : variable.dimensions) {
    const Variable* own = schema.coordinate(dimension);
    if (own == nullptr) continue;
    if (is_rotated ? cf::role_of(*own).role == cf::Role::rotated_longitude : cf::projected_axis(*own) == 'x')
      x = own;
    if (is_rotated ? cf::role_of(*own).role == cf::Role::rotated_latitude : cf::projected_axis(*own) == 'y')
      y = own;
  }
  const auto is_in_the_way = [&](const Variable& other) {
    return other.name == "lat" || other.name == "lon" ||
           (other.axis_of(y->name) && cf::role_of(other).role == cf::Role::latitude);
  };
  if (x == nullptr || y == nullptr || std::ranges::any_of(schema.variables, is_in_the_way)) return;

  const auto axes = std::make_shared<const std::array<MapAxis, 2>>(
      std::array{read_map_axis(view, *y, mapping[0]->attributes.numbers("false_northing")),
                 read_map_axis(view, *x, mapping[0]->attributes.numbers("false_easting"))});
  const Variable map{.dimensions = {y->name, x->name}, .shape = {y->shape[0], x->shape[0]}};
  remarks.push_back(
      fmt::format("Latitudes and longitudes follow from the grid mapping {}.", mapping[0]->name));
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
  if (!is_rotated) add("projected_area", "cell_area", nullptr, &cf::Place::area);
}

}  // namespace eofkit::dataset
